//! Reading lists of cases. `scripts/tests` runs whole sweeps, since those need the other executables.

use std::process::Command;

fn dry_run(arguments: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_clmark"));
    let output = command.args(["sweep", "--dry-run"]).args(arguments).current_dir(&folder).output().unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn rounds_are_the_outer_loop_and_the_last_flag_wins() {
    let listed = dry_run(&["--only=ADAM", "--rounds=9", "--rounds", "2"]);
    let rounds: Vec<_> = listed.lines().map(|line| line.split_once(": adam ").unwrap().0).collect();
    assert!(rounds.is_sorted() && rounds.first() == Some(&"round 1") && rounds.last() == Some(&"round 2"));
}

#[test]
fn each_profile_has_its_rounds() {
    for (profile, rounds) in [("quick", 1), ("Standard", 3), ("full", 5)] {
        assert!(
            dry_run(&["--profile", profile])
                .lines()
                .last()
                .unwrap()
                .starts_with(&format!("round {rounds}: "))
        );
    }
}

#[test]
fn a_line_that_is_no_command_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, words) in [
        ("# only this\n\n", "has no cases"),
        ("adam 1 1 1\r\n\r\nadam 'x", "line 3: it has an unclosed quote"),
        ("./adam 1 1 1", "line 1: \"./adam\" is not a benchmark's name"),
        ("\nno-such-benchmark 1", "line 2: there is no executable no-such-benchmark"),
    ] {
        std::fs::write(&file, text).unwrap();
        let output = dry_run(&["--cases", file.path().to_str().unwrap()]);
        assert!(output.contains(words), "{output}");
    }
}
