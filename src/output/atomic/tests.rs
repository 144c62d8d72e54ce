use super::*;

type CreateNameless = fn(&Path) -> Option<File>;

/// As on this system, and as on one without nameless files.
const WAYS: [CreateNameless; 2] = [system::create_nameless, |_| None];

fn start(path: &Path, way: CreateNameless, contents: &str) -> AtomicFile {
    let mut file = AtomicFile::open(path, way).unwrap();
    file.write_all(contents.as_bytes()).unwrap();
    file.flush().unwrap();
    file
}

fn entries(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn appears_whole_or_not_at_all() {
    for way in WAYS {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("x".repeat(255));
        drop(start(&path, way, "lost"));
        assert_eq!(entries(folder.path()), 0);

        start(&path, way, "old").commit().unwrap();
        drop(start(&path, way, "lost"));
        let new = start(&path, way, "new");
        assert_eq!(read(&path), "old");
        new.commit().unwrap();
        assert_eq!((read(&path).as_str(), entries(folder.path())), ("new", 1));
    }
}

#[test]
fn concurrent_writers_each_commit_their_own_bytes() {
    for way in WAYS {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let (first, second) = (start(&path, way, "first"), start(&path, way, "second"));
        write_atomically(&path, b"third").unwrap();
        second.commit().unwrap();
        assert_eq!(read(&path), "second");
        first.commit().unwrap();
        assert_eq!((read(&path).as_str(), entries(folder.path())), ("first", 1));
    }
}

#[test]
fn removes_what_a_killed_run_left() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    let litter = |slot| fs::write(hidden::names(&path).nth(slot).unwrap(), "half").unwrap();
    litter(5);
    write_atomically(&path, b"whole").unwrap();
    assert_eq!(entries(folder.path()), 1);
    for way in WAYS {
        litter(0);
        start(&path, way, "1").commit_in_bulk().unwrap();
        assert_eq!((read(&path).as_str(), entries(folder.path())), ("1", 1));
    }
}

#[test]
fn refuses_at_once_what_cannot_be_written() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().join("missing/out"), folder.path().to_owned(), PathBuf::new()] {
        let message = AtomicFile::create(&path).unwrap_err().to_string();
        assert!(message.starts_with(&format!("cannot write {}: ", path.display())), "{message}");
    }
}

#[cfg(unix)]
#[test]
fn keeps_modes_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    for way in WAYS {
        let folder = tempfile::tempdir().unwrap();
        let [plain, real, link] = ["plain", "real", "link"].map(|name| folder.path().join(name));
        fs::write(&plain, "").unwrap();
        symlink("real", &link).unwrap();
        start(&link, way, "old").commit().unwrap();
        assert_eq!(mode(&real), mode(&plain));

        fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
        start(&link, way, "new").commit().unwrap();
        assert_eq!((read(&real).as_str(), mode(&real), link.is_symlink()), ("new", 0o640, true));
    }
}

#[cfg(unix)]
#[test]
fn refuses_a_loop_of_links() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("loop");
    std::os::unix::fs::symlink("loop", &path).unwrap();
    assert!(AtomicFile::create(&path).is_err());
}
