//! Archives of every kind, within one another, and past the limits.

use crate::build::{Build, gzip, load_all, outline, tar, tiny_ptx, zip};

#[test]
fn archives_are_known_by_their_content() {
    let ptx = tiny_ptx("k", 1);
    let members: [(&str, &[u8]); 2] = [("build/k.ptx", ptx.as_bytes()), ("build/log.txt", b"done")];
    let zstd = zstd::encode_all(&tar(&members)[..], 1).unwrap();
    let windows = zip(&[("build\\k.ptx", ptx.as_bytes())]);
    for archive in [
        zip(&members),
        windows,
        tar(&members),
        gzip(&tar(&members)),
        zstd,
    ] {
        let build = Build::new();
        let path = build.write("folder/artifact", archive);
        assert_eq!(
            outline(&build.discover("folder/artifact")),
            ["build/k.ptx ptx"]
        );
        assert_eq!(
            outline(&build.discover("folder")),
            ["artifact!build/k.ptx ptx"]
        );
        assert_eq!(load_all(&path).unwrap(), [&*ptx]);
    }
}

#[test]
fn archives_nest_up_to_the_limit() {
    let build = Build::new();
    let wheel = zip(&[("k.ptx.gz", &gzip(tiny_ptx("k", 1).as_bytes()))]);
    let mut archive = zip(&[("dist.tar.gz", &gzip(&tar(&[("k-1.0.whl", &wheel)])))]);
    build.write("a.zip", &archive);
    assert_eq!(
        outline(&build.discover("a.zip")),
        ["dist.tar.gz!k-1.0.whl!k.ptx.gz ptx"]
    );
    for _ in 0..5 {
        archive = zip(&[("a.zip", &archive)]);
    }
    build.write("a.zip", &archive);
    assert!(
        build
            .refusal("a.zip")
            .ends_with("archives are nested over 8 deep, which is the limit")
    );
}

#[test]
fn names_never_reach_the_file_system() {
    let build = Build::new();
    let (ptx, absolute) = (tiny_ptx("k", 1), build.path("absolute.ptx"));
    let path = build.write(
        "in/a.zip",
        zip(&[
            ("../up.ptx", ptx.as_bytes()),
            (absolute.to_str().unwrap(), ptx.as_bytes()),
        ]),
    );
    assert_eq!(load_all(&path).unwrap(), [&*ptx, &*ptx]);
    assert!(
        !absolute.exists()
            && !build.path("up.ptx").exists()
            && !std::env::temp_dir().join("../up.ptx").exists()
    );
}

/// Overwrites the unpacked size of every member, in both of its headers.
fn declaring(mut archive: Vec<u8>, size: u32) -> Vec<u8> {
    for (magic, offset) in [(b"PK\x03\x04", 22), (b"PK\x01\x02", 24)] {
        for at in memchr::memmem::find_iter(&archive, magic).collect::<Vec<_>>() {
            archive[at + offset..][..4].copy_from_slice(&size.to_le_bytes());
        }
    }
    archive
}

#[test]
fn sizes_past_the_limits_or_untrue_are_refused() {
    let build = Build::new();
    let refusal = |archive: Vec<u8>| {
        build.write("a", archive);
        build.refusal("a")
    };
    let ptx = tiny_ptx("k", 1).repeat(10);
    let three = zip(&["a.ptx", "b.ptx", "c.ptx"].map(|name| (name, ptx.as_bytes())));
    assert!(
        refusal(declaring(three.clone(), 600 << 20))
            .starts_with("a!a.ptx: it is over the limit of 512 MiB")
    );
    assert!(
        refusal(declaring(three.clone(), 500 << 20))
            .starts_with("a: it expands past the limit of 1024 MiB")
    );
    for untrue in [600, 1 << 20] {
        assert!(refusal(declaring(three.clone(), untrue)).starts_with("a!a.ptx: cannot unpack it"));
    }

    let mut header = tar::Header::new_gnu();
    header.set_path("zeros").unwrap();
    header.set_size(1 << 40);
    header.set_cksum();
    assert!(refusal(gzip(header.as_bytes())).starts_with("a: it expands past the limit"));
    assert!(
        refusal(tar(&[(&"n".repeat(5000), b"")])).contains("name is over the limit of 4096 bytes")
    );
    assert!(refusal(tar(&[(&"n".repeat(2 << 20), b"")])).contains("headers are over 1 MiB"));
}

#[test]
fn a_cut_off_archive_never_passes() {
    let (build, ptx) = (Build::new(), tiny_ptx("k", 1));
    let members = ["a.ptx", "b.ptx"].map(|name| (name, ptx.as_bytes()));
    // A tar file's last kilobyte is only its end mark.
    for (archive, slack) in [
        (zip(&members), 0),
        (gzip(&tar(&members)), 0),
        (tar(&members), 512),
    ] {
        for length in (1..archive.len() - slack)
            .step_by(8)
            .chain([1024].into_iter().filter(|_| slack > 0))
        {
            let path = build.write("a.zip", &archive[..length]);
            assert!(
                load_all(&path).is_err(),
                "{length} of {} bytes",
                archive.len()
            );
        }
    }
}

#[test]
fn an_archive_that_cannot_be_opened_is_named() {
    let build = Build::new();
    build.write("a.tar.xz", b"\xfd7zXZ\0\0\x04");
    assert!(
        build
            .refusal("")
            .contains("a.tar.xz was not checked: xz is not supported")
    );
    build.write("k.ptx", tiny_ptx("k", 1));
    assert_eq!(build.discover("").notes.len(), 1);
}
