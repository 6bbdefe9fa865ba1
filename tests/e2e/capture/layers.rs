//! The agent's files import each other in one direction only.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;
use rocpd_tests::needs;

/// The file of a module, if `path` is one.
fn module_file(path: &Path) -> Option<PathBuf> {
    [path.with_extension("rs"), path.join("mod.rs")].into_iter().find(|file| file.is_file())
}

/// Adds `file` and the modules under it to `imports`, each with the files that it names.
fn add_imports(root: &Path, file: &Path, imports: &mut BTreeMap<PathBuf, Vec<PathBuf>>) {
    let (text, directory) = (std::fs::read_to_string(file).unwrap(), file.parent().unwrap());
    let code: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let mut named = Vec::new();
    for found in
        Regex::new(r"(\$?crate::|super::|\bmod )(\w+|\{[^}]*)").unwrap().captures_iter(&code.join("\n"))
    {
        let names = found[2]
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .filter(|name| !name.is_empty());
        for name in names {
            let module = module_file(&if &found[1] == "crate::" { root } else { directory }.join(name));
            match &found[1] {
                // A macro's paths are those of the file that uses it.
                "$crate::" => continue,
                "mod " => module.iter().for_each(|module| add_imports(root, module, imports)),
                "super::" if module.is_none() && !text.contains("macro_rules!") => {
                    named.push(directory.join("mod.rs"))
                }
                _ => {}
            }
            named.extend(module.filter(|module| module != file));
        }
    }
    imports.insert(file.into(), named);
}

#[test]
fn the_agents_files_have_no_import_cycle() {
    let (root, mut imports) = (needs::repository().join("capture/agent/src"), BTreeMap::new());
    add_imports(&root, &root.join("lib.rs"), &mut imports);
    assert!(imports.len() > 50);
    while let Some(leaf) =
        imports.keys().find(|file| imports[*file].iter().all(|other| !imports.contains_key(other))).cloned()
    {
        imports.remove(&leaf);
    }
    assert!(imports.is_empty(), "these are in a cycle, or import one: {:#?}", imports.keys());
}
