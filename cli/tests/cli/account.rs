//! What the binary learns from STS, which a loopback server plays.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};

use aftercare_rules::text::digest;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{aftercare, refuses, stdout};

const USER: &str = "arn:aws:iam::111122223333:user/dana";

/// Points `command` at an STS for which it is 2031, and gives the head of each request.
fn serve(command: &mut Command) -> Receiver<String> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    command.env("AWS_ENDPOINT_URL", url);
    let (heard, heads) = channel();
    std::thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let mut head = String::new();
        while stream.read_line(&mut head).unwrap() > 2 {}
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.unwrap().parse().unwrap()];
        stream.read_exact(&mut body).unwrap();
        heard.send(head).unwrap();
        let body = format!(
            "<GetCallerIdentityResponse><GetCallerIdentityResult><Arn>{USER}</Arn>\
             <Account>111122223333</Account></GetCallerIdentityResult></GetCallerIdentityResponse>"
        );
        let head = "HTTP/1.1 200 OK\r\nDate: Wed, 01 Jan 2031 10:00:00 GMT\r\nContent-Length";
        write!(stream.get_mut(), "{head}: {}\r\n\r\n{body}", body.len()).unwrap();
    });
    heads
}

fn pause(home: &TempDir) -> Command {
    let mut command = aftercare("pause --local --json");
    command.env("HOME", home.path());
    command
}

#[test]
fn a_command_keeps_the_time_of_aws_and_not_of_this_machine() {
    let home = TempDir::new().unwrap();
    let mut command = pause(&home);
    let _heads = serve(&mut command);
    let answer: Value = serde_json::from_str(&stdout(&mut command)).unwrap();
    let time = answer["outcomes"][0]["time"].as_str().unwrap();
    assert!(time.starts_with("2031-01-01T10:0"), "{time}");
}

#[test]
fn the_credentials_of_aws_login_are_used_and_their_absence_names_it() {
    let home = TempDir::new().unwrap();
    let cache = home.path().join(".aws/login/cache");
    fs::create_dir_all(&cache).unwrap();
    let profile = format!("[default]\nregion = us-east-1\nlogin_session = {USER}\n");
    fs::write(home.path().join(".aws/config"), profile).unwrap();
    let mut command = pause(&home);
    command
        .env_remove("AWS_ACCESS_KEY_ID")
        .env_remove("AWS_SECRET_ACCESS_KEY");
    refuses(&mut command, "run `aws login`");

    let token = json!({
        "accessToken": {
            "accessKeyId": "dummy-from-login", "secretAccessKey": "dummy", "sessionToken": "dummy",
            "accountId": "111122223333", "expiresAt": "2099-01-01T00:00:00Z"},
        "tokenType": "aws_sigv4", "refreshToken": "dummy", "idToken": "dummy",
        "clientId": "arn:aws:signin:::devtools/same-device", "dpopKey": "dummy"});
    fs::write(cache.join(digest(USER) + ".json"), token.to_string()).unwrap();
    let heads = serve(&mut command);
    assert!(stdout(&mut command).contains(USER));
    assert!(
        heads
            .recv()
            .unwrap()
            .contains("Credential=dummy-from-login/")
    );
}

#[test]
fn a_command_for_another_account_stops_before_it_does_anything() {
    let home = TempDir::new().unwrap();
    let mut command = pause(&home);
    command.args(["--expect-account", "444455556666"]);
    let _heads = serve(&mut command);
    refuses(&mut command, "the credentials are those of 111122223333");
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}
