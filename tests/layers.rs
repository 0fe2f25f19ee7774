//! The layout that `docs/architecture.md` draws: imports point only down, and never go round in a circle.
//!
//! Every path in the source counts, whether or not it is in a `use`. Tests are exempt.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};

/// From the top down. A module may import those on later lines.
const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["server"],
    &["jobs"],
    &["fleet"],
    &["transcriber"],
    &["semif", "speakers", "eval"],
    &["pipeline"],
    &["recognizer"],
    &["speech"],
    &["resident"],
    &["nn"],
    &["ort"],
    &["weights"],
    &["store", "device", "audio", "transcript"],
    &["budget", "fifo_lock", "language"],
    &["interrupt", "atomic", "digest", "http", "text", "walk"],
    &["error", "lock", "report"],
];

/// The names that lead from the crate's root to a module or an item.
type ItemPath = Vec<String>;

/// What one module imports.
#[derive(Default)]
struct Module {
    paths: Vec<ItemPath>,
    /// Each name that a `use` brings in, with what it stands for.
    aliases: BTreeMap<String, ItemPath>,
    children: Vec<String>,
}

impl Module {
    fn note_use(&mut self, mut path: ItemPath, tree: &syn::UseTree) {
        let (name, alias) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.note_use(path, &step.tree);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.note_use(path.clone(), tree));
            }
            syn::UseTree::Glob(_) => return self.paths.push(path),
            syn::UseTree::Name(name) => (&name.ident, &name.ident),
            syn::UseTree::Rename(rename) => (&rename.ident, &rename.rename),
        };
        path.extend((name != "self").then(|| name.to_string()));
        self.aliases.insert(alias.to_string(), path.clone());
        self.paths.push(path);
    }

    /// Finds the paths among a macro's arguments, which are not parsed.
    fn note_tokens(&mut self, tokens: &str) {
        let words = tokens.replace(" :: ", "::");
        let paths = words
            .split(|c: char| !c.is_alphanumeric() && !"_:".contains(c))
            .filter(|word| word.contains("::"));
        self.paths.extend(paths.map(|path| path.split("::").map(str::to_owned).collect()));
    }
}

fn is_for_tests(attributes: &[syn::Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        syn::Meta::List(list) => list.path.is_ident("cfg") && list.tokens.to_string().contains("test"),
        other => other.path().is_ident("test"),
    })
}

impl Visit<'_> for Module {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        match item.content {
            _ if is_for_tests(&item.attrs) => {}
            None => self.children.push(item.ident.to_string()),
            // A module inside a file counts as that file, whose name for itself is `super` there.
            Some(_) => {
                let mut inner = Module::default();
                visit::visit_item_mod(&mut inner, item);
                inner
                    .paths
                    .iter_mut()
                    .filter(|path| path[0] == "super")
                    .for_each(|path| path[0] = "self".into());
                self.paths.extend(inner.paths);
            }
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if !is_for_tests(&item.attrs) {
            self.note_use(Vec::new(), &item.tree);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.note_tokens(&call.tokens.to_string());
    }

    /// `pub(in crate::cli)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

struct Crate(BTreeMap<ItemPath, Module>);

impl Crate {
    /// `source` gives the text of the module at a path such as "a/b".
    fn read(source: impl Fn(&str) -> String) -> Self {
        let (mut modules, mut pending) = (BTreeMap::new(), vec![ItemPath::new()]);
        while let Some(path) = pending.pop() {
            let mut module = Module::default();
            module.visit_file(&syn::parse_file(&source(&path.join("/"))).unwrap());
            pending.extend(
                module.children.iter().map(|child| [&path[..], std::slice::from_ref(child)].concat()),
            );
            modules.insert(path, module);
        }
        Self(modules)
    }

    /// The module that defines what `path` names in `from`, through any re-exports. `None` for another crate's.
    fn resolve(&self, from: &[String], path: &[String]) -> Option<ItemPath> {
        let is_ours =
            ["crate", "self", "super"].contains(&&*path[0]) || self.0[from].children.contains(&path[0]);
        let mut at = is_ours.then(|| from.to_vec())?;
        for (index, name) in path.iter().enumerate() {
            let module = &self.0[&at];
            match &**name {
                "crate" => at.clear(),
                "self" => {}
                "super" => drop(at.pop()),
                _ if module.children.contains(name) => at.push(name.clone()),
                _ => match module.aliases.get(name) {
                    Some(target) => return self.resolve(&at, &[target, &path[index + 1..]].concat()),
                    None => break,
                },
            }
        }
        Some(at)
    }

    /// Each pair of modules of which the first imports the second.
    fn imports(&self) -> BTreeSet<(&ItemPath, ItemPath)> {
        let named =
            self.0.iter().flat_map(|(from, module)| module.paths.iter().map(move |path| (from, path)));
        named.filter_map(|(from, path)| Some((from, self.resolve(from, path)?))).collect()
    }

    /// The imports that point up or sideways, and the modules that have no layer.
    fn breaches(&self, layers: &[&[&str]]) -> Vec<String> {
        let layer = |name: &String| layers.iter().position(|layer| layer.contains(&&**name));
        let homeless = self.0[&ItemPath::new()].children.iter().filter(|name| layer(name).is_none());
        let upward = self.imports().into_iter().filter(|(from, to)| match (from.first(), to.first()) {
            (Some(from), Some(to)) => from != to && layer(from) >= layer(to),
            _ => false,
        });
        let upward = upward.map(|(from, to)| format!("{} imports {}", from.join("/"), to.join("/")));
        homeless.map(|name| format!("{name} has no layer")).chain(upward).collect()
    }

    /// The imports between the files or subfolders of one folder that lead back to where they began. What a
    /// folder's own `mod.rs` defines is common to all of them.
    fn circles(&self) -> Vec<String> {
        let between_siblings = |(from, to): (&ItemPath, ItemPath)| {
            let fork = from.iter().zip(&to).position(|(a, b)| a != b)?;
            Some((from[..=fork].join("/"), to[..=fork].join("/")))
        };
        let imports: BTreeSet<_> = self.imports().into_iter().filter_map(between_siblings).collect();
        let leads = |start: &String, goal: &String| {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
            while let Some(at) = pending.pop() {
                pending.extend(
                    imports.iter().filter(|(from, to)| from == at && seen.insert(to)).map(|(_, to)| to),
                );
            }
            seen.contains(goal)
        };
        imports
            .iter()
            .filter(|(from, to)| leads(to, from))
            .map(|(from, to)| format!("{from} imports {to}"))
            .collect()
    }
}

fn ours() -> Crate {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    Crate::read(|path| {
        let files = if path.is_empty() {
            vec!["lib.rs".into()]
        } else {
            vec![format!("{path}.rs"), format!("{path}/mod.rs")]
        };
        files.iter().find_map(|file| std::fs::read_to_string(src.join(file)).ok()).unwrap()
    })
}

#[test]
fn imports_point_only_down() {
    assert_eq!(ours().breaches(LAYERS), [""; 0]);
}

#[test]
fn no_folder_has_a_circle() {
    assert_eq!(ours().circles(), [""; 0]);
}

#[test]
fn a_breach_or_a_circle_is_found_however_it_is_written() {
    let with = |low_a: &'static str| {
        Crate::read(move |path| {
            let text = match path {
                "" => "mod high; mod low; mod side; pub use high::Top;",
                "high" => "use crate::low::B;",
                "low" => "mod a; mod b; pub use self::b::B;",
                "low/a" => low_a,
                "low/b" => "use super::a::A;",
                _ => "",
            };
            text.to_owned()
        })
    };
    let layers: &[&[&str]] = &[&["high"], &["low", "side"]];
    let clean = with("use std::high; #[cfg(test)] mod tests { use crate::high::Top; }");
    assert!(clean.breaches(layers).is_empty() && clean.circles().is_empty());
    assert_eq!(clean.breaches(&[&["high"], &["low"]]), ["side has no layer"]);
    assert_eq!(with("use crate::side::*;").breaches(layers), ["low/a imports side"]);
    for upward in [
        "use crate::{high::{self, Top}};",
        "use super::super::high::Top as T;",
        "use crate::Top;",
        "fn f(_: Vec<crate::high::Top>) {}",
        r#"fn f() { println!("{}", crate::high::top()); }"#,
    ] {
        assert_eq!(with(upward).breaches(layers), ["low/a imports high"], "{upward}");
    }
    assert_eq!(with("use super::B;").circles(), ["low/a imports low/b", "low/b imports low/a"]);
}
