//! The files that a kernel includes, however indirectly, and copies of them that the compiler is sure to find.
//!
//! A driver gets a kernel as a string, and searches folders in an order of its own. So every `#include` is resolved
//! here, and made to name a copy in one temporary folder. Only the compiler knows which file a macro names, but it
//! looks beside the including file first, where each file that the macro could name has a copy too.

use crate::base::input::{self, MEGABYTE};
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};
use tempfile::TempDir;

const LARGEST_KERNEL: u64 = 4 * MEGABYTE;
const MOST_INCLUDES: usize = 100;
const HEADER_ENDINGS: [&str; 8] = ["h", "hh", "hpp", "c", "cl", "clh", "inc", "def"];
const EDIT_MACRO: &str = "CLMARK_INCLUDED_AN_EDIT";

/// Where includes are looked for.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// After the including file's own. The first is the kernel's, and the working folder comes last.
    pub folders: &'a [&'a Path],
    /// A file here takes the place of one of the same name.
    pub edits: Option<&'a Path>,
    /// The compiler's, whose macros may name files.
    pub options: &'a str,
}

struct File {
    path: PathBuf,
    /// Where its own includes are looked for first. For an edit, that is beside the file that it replaces.
    home: PathBuf,
    text: String,
    is_edit: bool,
}

pub struct Includes<'a> {
    search: Search<'a>,
    /// The kernel's own comes first.
    files: Vec<File>,
    /// The names that a macro could give, each with its position among the files.
    named_by_macros: BTreeMap<String, usize>,
}

pub fn read(path: &Path) -> Result<String> {
    input::plain_file(path, LARGEST_KERNEL).with_context(|| format!("cannot use {}", path.display()))
}

/// What follows a directive of this name, if the line is one.
fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?.trim_start())
}

fn literal_name(line: &str) -> Option<&str> {
    directive(line, "include")?.strip_prefix(['"', '<'])?.split(['"', '>']).next()
}

/// What an include that goes through a macro says.
fn macro_call(line: &str) -> Option<&str> {
    directive(line, "include").filter(|_| literal_name(line).is_none())
}

fn is_in_identifier(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// As `#line` takes it.
pub fn quoted(path: &Path) -> String {
    format!(
        "\"{}\"",
        path.display().to_string().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', " ")
    )
}

impl<'a> Includes<'a> {
    /// `is_edit` says whether the kernel's own file differs from the one that it replaces.
    pub fn of(path: &Path, is_edit: bool, search: Search<'a>) -> Result<Self> {
        let home = search.folders.first().map(PathBuf::from).unwrap_or_default();
        let kernel = File { path: path.into(), home, text: read(path)?, is_edit };
        let mut includes = Self { search, files: vec![kernel], named_by_macros: BTreeMap::new() };
        let mut gather = || {
            includes.follow(0)?;
            while let Some((name, index)) = includes.add_one_that_a_macro_could_name()? {
                includes.named_by_macros.insert(name, index);
            }
            anyhow::Ok(())
        };
        gather().with_context(|| format!("in {}", path.display()))?;
        Ok(includes)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.text.as_str())
    }

    fn folders<'s>(&'s self, home: &'s Path) -> impl Iterator<Item = &'s Path> {
        std::iter::once(home).chain(self.search.folders.iter().copied()).chain([Path::new(".")])
    }

    /// The file that is used for a name, and the one that would be without edits.
    fn resolve(&self, name: &str, home: &Path) -> Option<(PathBuf, Option<PathBuf>)> {
        let existing = |path: PathBuf| path.canonicalize().ok().filter(|path| !path.is_dir());
        let stock = self.folders(home).find_map(|folder| existing(folder.join(name)));
        let root = self.files[0].home.join(".").canonicalize().ok();
        let from_root = stock.as_ref().zip(root).and_then(|(stock, root)| stock.strip_prefix(root).ok());
        let edited = self.search.edits.and_then(|edits| {
            from_root.into_iter().chain([Path::new(name)]).find_map(|relative| existing(edits.join(relative)))
        });
        Some((edited.or(stock.clone())?, stock))
    }

    fn position(&self, path: &Path) -> Option<usize> {
        self.files.iter().skip(1).position(|file| file.path == path).map(|position| position + 1)
    }

    /// Gives the position of the file of this name, if there is one.
    fn add(&mut self, name: &str, home: &Path) -> Result<Option<usize>> {
        let Some((path, stock)) = self.resolve(name, home) else { return Ok(None) };
        if let Some(known) = self.position(&path) {
            return Ok(Some(known));
        }
        ensure!(self.files.len() <= MOST_INCLUDES, "it includes over {MOST_INCLUDES} files; join some");
        let (text, index) = (read(&path)?, self.files.len());
        let is_edit =
            stock.as_ref().is_none_or(|stock| *stock != path && read(stock).is_ok_and(|own| own != text));
        let home = stock.as_ref().unwrap_or(&path).with_file_name("");
        self.files.push(File { path, home, text, is_edit });
        self.follow(index).map(|()| Some(index))
    }

    fn follow(&mut self, index: usize) -> Result<()> {
        let (text, home) = (self.files[index].text.clone(), self.files[index].home.clone());
        text.lines().filter_map(literal_name).try_for_each(|name| self.add(name, &home).map(drop))
    }

    /// Every word that the macros in includes could expand to, whichever conditions hold.
    fn macro_words(&self) -> BTreeSet<String> {
        let (lines, options) =
            (|| self.texts().flat_map(str::lines), self.search.options.replace("-D ", "-D"));
        let in_options = options.split_whitespace().filter_map(|word| word.strip_prefix("-D"));
        let definitions = lines().filter_map(|line| directive(line, "define")).chain(in_options);
        let definitions: Vec<_> =
            definitions.filter_map(|text| text.split_once(|letter| !is_in_identifier(letter))).collect();
        let (mut words, mut pending) = (BTreeSet::new(), lines().filter_map(macro_call).collect::<Vec<_>>());
        while let Some(text) = pending.pop() {
            let paths = text.split(|letter| !is_in_identifier(letter) && !"./-".contains(letter));
            for word in paths.chain(text.split(|letter| !is_in_identifier(letter))) {
                if !word.is_empty() && words.insert(word.to_owned()) {
                    pending
                        .extend(definitions.iter().filter(|(name, _)| *name == word).map(|(_, body)| body));
                }
            }
        }
        words
    }

    /// A macro may give a whole name, or the start of a header's that something else completes.
    fn add_one_that_a_macro_could_name(&mut self) -> Result<Option<(String, usize)>> {
        let words = self.macro_words();
        let homes = self.files.iter().filter(|file| file.text.lines().any(|line| macro_call(line).is_some()));
        for home in homes.map(|file| file.home.clone()).collect::<Vec<_>>() {
            let entries = self
                .folders(&home)
                .flat_map(|folder| fs::read_dir(folder.join(".")).into_iter().flatten().flatten());
            let completes = |name: &String| {
                name.rsplit_once('.').is_some_and(|(stem, ending)| {
                    HEADER_ENDINGS.contains(&ending)
                        && words.iter().any(|word| word == stem || (word.len() > 2 && stem.starts_with(word)))
                })
            };
            let completed: BTreeSet<_> =
                entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(completes).collect();
            for name in words.iter().filter(|word| word.contains('.')).chain(&completed) {
                if !self.named_by_macros.contains_key(name)
                    && let Some(index) = self.add(name, &home)?
                {
                    return Ok(Some((name.clone(), index)));
                }
            }
        }
        Ok(None)
    }

    /// The kernel's text as the driver gets it, with the folder of the copies that it names.
    pub fn for_compiler(&self) -> Result<(String, Option<TempDir>)> {
        if self.files.len() == 1 {
            return Ok((self.files[0].text.lines().map(|line| format!("{line}\n")).collect(), None));
        }
        let cannot = "cannot copy the included files; set TMPDIR to a writable folder";
        let folder = TempDir::with_prefix("clmark-includes-").context(cannot)?;
        let write = |name: &str, text: &str| {
            let path = folder.path().join(name);
            fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, text)).context(cannot)
        };
        let include = |name: &str| format!("#include \"{}\"\n", folder.path().join(name).display());
        let copy_of = |index: usize| format!("copy-{index}");
        let relocated = |file: &File| -> Result<String> {
            let relocate = |(number, line): (usize, &str)| {
                let found =
                    literal_name(line).and_then(|name| self.position(&self.resolve(name, &file.home)?.0));
                Ok(match found {
                    Some(index) => include(&copy_of(index)),
                    None if macro_call(line).is_some() && std::ptr::eq(file, &self.files[0]) => {
                        let name = format!("line-{number}");
                        write(&name, &format!("#line {} {}\n{line}\n", number + 1, quoted(&file.path)))?;
                        include(&name)
                    }
                    None => format!("{line}\n"),
                })
            };
            file.text.lines().enumerate().map(relocate).collect()
        };
        for (index, file) in self.files.iter().enumerate().skip(1) {
            let mark = if file.is_edit { format!("#define {EDIT_MACRO}\n") } else { String::new() };
            write(&copy_of(index), &format!("{mark}#line 1 {}\n{}", quoted(&file.path), relocated(file)?))?;
        }
        let stays_inside = |name: &str| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        for (name, &index) in self.named_by_macros.iter().filter(|(name, _)| stays_inside(name)) {
            write(name, &include(&copy_of(index)))?;
        }
        let mut text = relocated(&self.files[0])?;
        if !self.named_by_macros.is_empty()
            && !self.files[0].is_edit
            && self.files.iter().any(|file| file.is_edit)
        {
            text += &format!(
                "#ifndef {EDIT_MACRO}\n#error no edited file is included, so the edit has no effect\n#endif\n"
            );
        }
        Ok((text, Some(folder)))
    }
}
