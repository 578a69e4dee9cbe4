//! The help, and the JSON that needs no account, pinned as snapshots.

use super::{aftercare, stdout};

#[test]
fn the_help_of_every_command_is_pinned() {
    let mut pages = stdout(&mut aftercare("--help"));
    let listed = pages.lines().skip_while(|line| *line != "Commands:");
    let commands: Vec<String> = (listed.skip(1).take_while(|line| !line.is_empty()))
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .map(|name| format!("{name} --help"))
        .collect();
    for line in commands {
        pages += &format!("\n$ aftercare {line}\n{}", stdout(&mut aftercare(&line)));
    }
    insta::assert_snapshot!("help", pages);
}

#[test]
fn the_json_of_the_demo_and_of_an_error_is_pinned() {
    let demo = stdout(&mut aftercare("demo iot-policy --json"));
    // The demo's clock stops a moment after the program starts, so fractions of a second vary.
    let in_whole_seconds = |line: &str| match line.split_once('.') {
        Some((whole, _)) if line.contains("\"time\": ") => format!("{whole}Z\",\n"),
        _ => format!("{line}\n"),
    };
    let demo: String = demo.lines().map(in_whole_seconds).collect();
    insta::assert_snapshot!("demo", aftercare_tests::number_ids(&demo));
    let refused = aftercare("doctor --local --json").output().unwrap();
    insta::assert_snapshot!("error", String::from_utf8(refused.stdout).unwrap());
}
