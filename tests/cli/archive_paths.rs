//! Paths that lead into an archive, to a member or to a folder.

use tar::EntryType;

use crate::packing::{each_archive, gzip, tar, tar_entry, zip};
use crate::support::{Scratch, table};

/// Holds each script on each archive to the same script on the unpacked folder. `@` is its name.
fn assert_like_a_folder(members: &[(&str, String)], scripts: &[(&str, i32)]) {
    let scratch = Scratch::new();
    members.iter().for_each(|(name, text)| scratch.write(format!("folder/{name}"), text));
    let archives = each_archive(members);
    archives.iter().for_each(|(name, archive)| scratch.write(name, archive));
    for &(script, code) in scripts {
        let expected = scratch.run(&script.replace('@', "folder")).exits(code);
        assert!(expected.out.lines().count() > 1, "{script}");
        for (name, _) in &archives {
            let found = scratch.run(&script.replace('@', name)).exits(code);
            let found = found.prints(&expected.out.replace("folder", name));
            assert_eq!(found.err, expected.err.replace("folder", name), "{script}");
        }
    }
}

#[test]
fn a_path_into_an_archive_is_read_as_in_the_folder() {
    let names = [".git/a", "day1/.b", "day1/old/d", "day1/r2", "day1/r10", "day1.txt", "day10/e"];
    let mut members: Vec<_> =
        names.into_iter().zip(0..).map(|(name, seed)| (name, table(seed, 9, 1))).collect();
    members.extend([("large", table(9, 30_000, 2)), ("picture", "GIF89a".into())]);
    let outputs = "--format csv -o out/; find out -type f | LC_ALL=C sort; rm -r out";
    let scripts = [
        ("floatmill stats @/day1/r2", 0),
        ("floatmill stats @/day1", 0),
        ("floatmill stats @/", 0),
        ("floatmill stats ./@/day1/ \"$PWD/@/day10\" --by dir", 0),
        ("floatmill stats @/.git @/day1/.b", 0),
        ("floatmill stats @/day1 @/day10/e --exclude old --exclude 'day1*' --include '[de]'", 0),
        ("floatmill stats @/large @/day1/r2 @/large @/large -j 3 --batch-size 1 --memory 64K", 0),
        ("floatmill hist @/day10/e @/day1 --bins 2", 0),
        ("floatmill stats @/picture @/day1.txt", 1),
        ("floatmill stats @ | cut -d, -f1 | sed 1d | floatmill stats --files-from -", 0),
        (&format!("floatmill map @/day1 @/day10/e {outputs}"), 0),
        (&format!("printf '@/day1\\n@/day10/e' | floatmill map --files-from - {outputs}"), 0),
    ];
    assert_like_a_folder(&members, &scripts);
}

#[test]
fn a_list_may_go_back_and_forth_between_archives_in_shards_with_states() {
    let (scratch, names) = (Scratch::new(), ["d/a", "d/b", "d/c", "e"]);
    let archives = each_archive(&names.map(|name| (name, format!("{}\n", name.len()))));
    archives.iter().for_each(|(name, archive)| scratch.write(name, archive));
    let in_each = |member| archives.iter().map(move |(name, _)| format!("{name}/{member}\n"));
    scratch
        .write("list", ["e", "d/c", "none", "d"].into_iter().flat_map(in_each).collect::<String>());
    let job = "floatmill stats --files-from list";
    let whole = scratch.run(job).exits(1).says("a.tgz/none: cannot read: the archive has no such");
    assert_eq!(whole.numbers("max"), [[1.0; 3].as_slice(), &[3.0; 12]].concat());
    for _ in 0..2 {
        for shard in 0..2 {
            scratch.run(&format!("{job} --shard {shard}/2 --state {shard}.state")).exits(1);
        }
        let merged = scratch.run("floatmill merge 0.state 1.state").exits(1).prints(&whole.out);
        assert_eq!(merged.err, whole.err);
    }
}

#[test]
fn a_member_that_a_walk_would_skip_fails_if_it_is_named() {
    let (scratch, link) = (Scratch::new(), tar_entry(EntryType::Symlink, b"link", b""));
    scratch.write("a.tar", [link, tar(&[("in.zip", zip(&[("m", "1\n")]))])].concat());
    let ran = scratch.run("floatmill stats a.tar/link a.tar/in.zip").exits(1);
    ran.says("a.tar/link: cannot read: a symbolic link")
        .says("a.tar/in.zip: cannot read: an archive inside an archive");
}

#[test]
fn a_path_that_leads_nowhere_says_why() {
    let scratch = Scratch::with(&[("text.zip", "1\n")]);
    scratch.run("floatmill stats text.zip/m").exits(2).says("Not a directory");
    let whole = zip(&[("m", "1\n")]);
    scratch.write("download", &whole);
    scratch.run("floatmill stats download/m").clean().lists(&["download/m"]);
    scratch.run("floatmill stats download/n").exits(2).says("no such member");
    scratch.run("floatmill stats download/m --settle 1h").clean().prints("");
    scratch.write("cut.zip", &whole[..50]);
    scratch.run("floatmill stats cut.zip/m").exits(1).says("cut.zip/m: cannot read: damaged");
}

#[test]
fn damage_elsewhere_in_a_tar_is_told_once() {
    let (scratch, whole) = (Scratch::new(), tar(&[("a", "1\n"), ("b", "2\n"), ("c", "3\n")]));
    for (name, archive) in [("a.tar", whole[..2100].to_vec()), ("a.tgz", gzip(&whole[..2100]))] {
        scratch.write(name, archive);
        let ran = scratch.run(&format!("floatmill stats {name}/a {name}/b {name}/c")).exits(1);
        let ran = ran.says(&format!("{name}/c: cannot read: damaged"));
        assert_eq!(ran.err.matches(&format!("{name}: cannot read: damaged")).count(), 1);
        assert_eq!(ran.numbers("max"), [1.0, 2.0]);
    }
}

#[test]
fn of_members_with_the_name_given_the_last_is_read() {
    for (name, archive) in each_archive(&[("m", "1\n"), ("./m", "2\n")]) {
        let scratch = Scratch::new();
        scratch.write(name, archive);
        let ran = scratch.run(&format!("floatmill stats {name}/m")).exits(0).says(" name");
        assert_eq!(ran.numbers("max"), [2.0], "{name}");
    }
}
