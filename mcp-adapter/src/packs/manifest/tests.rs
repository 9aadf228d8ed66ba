use super::*;

const NESTED: &str = "\
apiVersion: v1
kind: Pack
metadata:
  description: Árvíztűrő 日本語 🙂
  name: Notes_2
  version: 1.10 # not 1.1
  tags: [2027, no]
spec:
  agents:
    - {name: editor, instructions: ./agents/editor.md, config: {temperature: 0.5}}
  prompts:
    - name: ask
      template: |
        One
        Two {a}
      variables: [a, y]
  skills:
    - name: count
";

fn errors(text: &str) -> Vec<(String, u64)> {
    let found = Manifest::check(text.as_bytes()).1.errors;
    found.into_iter().map(|error| (error.at.place, error.at.line.unwrap_or(0))).collect()
}

fn only_error(text: impl AsRef<[u8]>) -> String {
    let found = Manifest::check(text.as_ref()).1.errors;
    assert_eq!(found.len(), 1, "{found:?}");
    found[0].to_string()
}

#[test]
fn the_nested_shape_is_read_however_it_was_saved() {
    let windows = format!("\u{feff}{}", NESTED.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect();
    let saved: [Vec<u8>; 4] =
        [NESTED.into(), windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
    for bytes in saved {
        let manifest = Manifest::read(&bytes, "test").unwrap();
        assert_eq!(manifest.version, Some(Version::new(1, 10, 0)));
        assert_eq!(manifest.json["metadata"]["version"], "1.10");
        assert_eq!(manifest.description.as_deref(), Some("Árvíztűrő 日本語 🙂"));
        assert_eq!(manifest.tags, ["2027", "no"]);
        let [agent, prompt, skill] = &manifest.parts[..] else { panic!("{manifest:?}") };
        assert_eq!(agent.file.as_ref().unwrap().0.as_str(), "agents/editor.md");
        assert_eq!(agent.json["config"]["temperature"], 0.5);
        assert_eq!(prompt.text.as_deref(), Some("One\nTwo {a}\n"));
        assert_eq!(prompt.variables, ["a", "y"]);
        assert_eq!(skill.own_folder().unwrap().as_str(), "skills/count");
    }
}

#[test]
fn the_flat_shape_needs_only_a_name_and_has_no_version_of_its_own() {
    let manifest = Manifest::read(b"version: 1.0\nname: a-1\nagents:\nmetadata: {a: b}", "test");
    assert_eq!(manifest.map(|it| (it.name, it.version)), Ok(("a-1".to_owned(), None)));
    for name in ["A", "a_b", "-a", "a-", "''", "[a]", &"a".repeat(65)] {
        assert_eq!(errors(&format!("name: {name}")), [("name".to_owned(), 1)], "{name}");
    }
}

#[test]
fn an_alias_keeps_a_version_as_it_was_written() {
    let text = "apiVersion: v1\nkind: Pack\nx: &v 1.20\nmetadata: {name: a, version: *v}";
    assert_eq!(
        Manifest::read(text.as_bytes(), "test").unwrap().version,
        Some(Version::new(1, 20, 0))
    );
}

#[test]
fn every_error_is_reported_with_its_place() {
    let text = "\
apiVersion: v2
kind: Pack
metadata:
  version: one
  tags: writing
spec:
  agents:
    - name: a
      instructions: ../a.md
    - name: a
      description: [x]
    - just-a-name
  prompts:
    - template: x
      variables: [a, a]
  skillCategories: [{slug: text}]
  skills:
    - {name: s, category: txet}
";
    let mut found = errors(text);
    found.sort_by_key(|(_, line)| *line);
    let expected = [
        ("apiVersion", 1),
        ("metadata.name", 3),
        ("metadata.version", 4),
        ("metadata.tags", 5),
        ("spec.agents[0].instructions", 9),
        ("spec.agents[1].name", 10),
        ("spec.agents[1].description", 11),
        ("spec.agents[2]", 12),
        ("spec.prompts[0].name", 14),
        ("spec.prompts[0].variables[1]", 15),
        ("spec.skills[0].category", 18),
    ];
    assert_eq!(found, expected.map(|(place, line)| (place.to_owned(), line)));
}

#[test]
fn a_misspelt_key_is_a_warning_that_names_the_right_one() {
    let (_, findings) = Manifest::check(b"name: a\npromts: []");
    assert!(findings.errors.is_empty());
    let expected = "promts (line 2): This key is not read here. Did you mean prompts?";
    assert_eq!(findings.warnings[0].to_string(), expected);
}

#[test]
fn what_is_no_manifest_gets_one_error_that_says_why() {
    assert!(only_error("").contains("keys with values"));
    assert!(only_error("- a").contains("keys with values"));
    assert!(only_error("name: a\nname: b").contains("(line 2)"));
    assert!(only_error("name: a\ndescription: a: b").contains("(line 2)"));
    assert!(only_error("name:\u{a0}a\nauthor: b").contains("Line 1 has a no-break space"));
    assert!(only_error(b"name: a\ndescription: caf\xe9").contains("Save it as UTF-8"));
}

#[test]
fn a_manifest_that_is_too_large_or_expands_without_bound_is_refused() {
    let level = |n: usize| format!("a{}: &a{0} [{}]\n", n + 1, format!("*a{n},").repeat(9));
    let many_values = format!("name: a\na0: &a0 x\n{}", (0..12).map(level).collect::<String>());
    let much_text = format!("name: a\na: &a {}\nb: [{}]", "x".repeat(500_000), "*a,".repeat(90));
    let deep = format!("name: a\na: {}{}", "[".repeat(100), "]".repeat(100));
    let long = format!("name: a\n#{}", "x".repeat(1 << 20));
    for text in [many_values, much_text, deep, long] {
        let error = only_error(&text);
        assert!(error.contains("too large"), "{error}");
    }
}
