//! The names of a struct's members, from the source. OpenCL cannot list them, though it can place each.

use anyhow::{Result, bail, ensure};
use regex_lite::{Regex, escape};

/// Deeper nesting, or a longer chain of names for one type, is taken for a circle.
const MOST_DEPTH: usize = 16;

/// A source's text, without what would confuse a search for declarations.
pub struct Declarations {
    code: String,
    /// `#define` lines, and the options' macros in the same form.
    macros: String,
}

pub fn without_comments(source: &str) -> Result<String> {
    Ok(Regex::new(r"(?s)/\*.*?\*/|//[^\n]*")?.replace_all(source, " ").into())
}

/// Splits at each `mark` that is outside all brackets.
fn split_outside(text: &str, mark: char) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split(move |letter| {
        depth += i32::from("{[(".contains(letter)) - i32::from("}])".contains(letter));
        letter == mark && depth == 0
    })
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// What comes before a declaration's braces, within them and after them.
fn around_braces(declaration: &str) -> Option<[&str; 3]> {
    let (head, rest) = declaration.split_once('{')?;
    rest.rsplit_once('}').map(|(body, tail)| [head, body, tail])
}

impl Declarations {
    pub fn new(source: &str, options: &str) -> Result<Self> {
        let text = without_comments(source)?.replace("\\\r\n", " ").replace("\\\n", " ");
        let (directives, code): (Vec<_>, Vec<_>) =
            text.lines().partition(|line| line.trim_start().starts_with('#'));
        let given = options.replace("-D ", "-D");
        let given = given.split_whitespace().filter_map(|word| word.strip_prefix("-D"));
        let given: String = given.map(|word| format!("#define {}\n", word.replacen('=', " ", 1))).collect();
        let attribute = Regex::new(r"__attribute__\s*\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)")?;
        Ok(Self {
            code: attribute.replace_all(&code.join("\n"), " ").into(),
            macros: given + &directives.join("\n"),
        })
    }

    /// The bodies of the struct with this name. There are several if `#if` chooses among them, and none if it is no struct.
    fn bodies(&self, type_name: &str, depth: usize) -> Result<Vec<&str>> {
        let Some(name) = words(type_name).next_back().filter(|_| depth < MOST_DEPTH) else {
            return Ok(Vec::new());
        };
        let mut bodies = Vec::new();
        for start in Regex::new(r"\b(struct|union)\b[\w\s]*\{")?.find_iter(&self.code) {
            let declaration = split_outside(&self.code[start.start()..], ';').next().unwrap_or_default();
            let Some([head, body, tail]) = around_braces(declaration) else { continue };
            if words(head).chain(words(tail)).any(|word| word == name) {
                ensure!(head.starts_with("struct"), "{name} is a union");
                bodies.push(body);
            }
        }
        let alias = Regex::new(&format!(
            r"(?m)\btypedef\s+([\w\s]+)\s{0}\s*;|#\s*define\s+{0}[ \t]+([\w ]+)",
            escape(name)
        ))?;
        let aliases = alias.captures_iter(&self.code).chain(alias.captures_iter(&self.macros));
        for other in aliases.filter_map(|found| found.get(1).or(found.get(2))) {
            if bodies.is_empty() {
                bodies = self.bodies(other.as_str(), depth + 1)?;
            }
        }
        Ok(bodies)
    }

    fn paths_in(&self, bodies: &[&str], prefix: &str, depth: usize) -> Result<Vec<String>> {
        if bodies.is_empty() {
            return Ok(vec![prefix.into()]);
        }
        ensure!(depth < MOST_DEPTH, "its structs are nested too deeply");
        let mut paths = Vec::new();
        for declaration in
            bodies.iter().flat_map(|body| split_outside(body, ';')).filter(|text| !text.trim().is_empty())
        {
            let (inner, declarators) = match around_braces(declaration) {
                Some([head, ..]) if words(head).any(|word| word == "union") => bail!("it has a union"),
                Some([head, body, tail]) => {
                    (words(head).any(|word| word == "struct").then_some(body).into_iter().collect(), tail)
                }
                None => {
                    let first: Vec<_> =
                        words(declaration.split([',', '[']).next().unwrap_or_default()).collect();
                    let type_name =
                        first.iter().rev().skip(1).find(|word| !["const", "volatile"].contains(word));
                    let is_pointer = declaration.split('[').next().is_some_and(|start| start.contains('*'));
                    ensure!(!is_pointer, "it has a pointer");
                    ensure!(type_name.is_some(), "a macro hides the fields in {}", declaration.trim());
                    (self.bodies(type_name.unwrap_or(&""), 0)?, declaration)
                }
            };
            for declarator in split_outside(declarators, ',') {
                // A struct without a name lends its members to the one around it.
                let name = words(declarator.split('[').next().unwrap_or_default()).next_back();
                let own =
                    name.map(|name| format!(".{name}{}", "[0]".repeat(declarator.matches('[').count())));
                for path in
                    self.paths_in(&inner, &format!("{prefix}{}", own.unwrap_or_default()), depth + 1)?
                {
                    paths.extend((!paths.contains(&path)).then_some(path));
                }
            }
        }
        Ok(paths)
    }

    /// What follows a variable of this type to reach the first of each kind of its numbers, such as `.cells[0].low`.
    pub fn paths(&self, type_name: &str) -> Result<Vec<String>> {
        self.paths_in(&self.bodies(type_name, 0)?, "", 0)
    }
}
