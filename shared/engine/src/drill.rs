//! A kind's part in `aftercare selftest`: throw-away resources on which it causes its failure.

use aftercare_rules::{AccountRegion, Call, Reason, Result, SELFTEST, Settings, Tags};
use async_trait::async_trait;
use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_types::SdkConfig;

use crate::aws::http_client;

/// A request with this header looks like CloudFormation's. See [`as_a_tool`].
pub const BY_ANOTHER_TOOL: &str = "aftercare-selftest-other";
const DIGITS: usize = 12;

/// One selftest, in one account and region.
#[derive(Debug, Clone)]
pub struct Selftest {
    /// What it makes has this name, or one that begins so.
    pub name: String,
    pub place: AccountRegion,
}

impl Selftest {
    pub fn new(place: AccountRegion) -> Self {
        let name = format!(
            "{SELFTEST}-{:0DIGITS$x}",
            fastrand::u64(..1 << (4 * DIGITS))
        );
        Self { name, place }
    }

    /// The name of the selftest that a resource is named after, if any.
    pub fn behind(name: &str) -> Option<&str> {
        let digits = name.strip_prefix(SELFTEST)?.strip_prefix('-')?;
        let is_hex = digits.get(..DIGITS)?.chars().all(|c| c.is_ascii_hexdigit());
        name.get(..SELFTEST.len() + 1 + DIGITS).filter(|_| is_hex)
    }

    /// They mark a resource as this selftest's, and opt it in.
    pub fn tags(&self) -> [(&'static str, &str); 2] {
        [(SELFTEST, &self.name), ("aftercare", "repair")]
    }
}

/// A sort of resource that a selftest makes.
#[async_trait(?Send)]
pub trait Throwaway {
    /// What one is called in a sentence.
    fn noun(&self) -> &'static str;

    /// The call that makes one.
    fn made_with(&self) -> &'static str;

    /// The ids of those that this selftest may have made, even by a call that had no answer.
    async fn made_by(&self, test: &Selftest) -> Result<Vec<String>> {
        Ok(vec![test.name.clone()])
    }

    async fn tags_of(&self, id: &str, place: &AccountRegion) -> Result<Tags>;

    /// One that does not exist counts as removed.
    async fn remove(&self, id: &str, place: &AccountRegion) -> Result<()>;
}

/// How a kind's failure is caused, with a person's credentials.
#[async_trait(?Send)]
pub trait Drill: Throwaway {
    /// What it will make, for the person who is asked.
    fn plan(&self, test: &Selftest, settings: &Settings) -> String;

    /// What only a real account can settle.
    fn points(&self) -> &'static [Point];

    /// Makes a sound resource, and returns its canonical name. `settings` are the function's.
    async fn set_up(&self, test: &Selftest, settings: &Settings) -> Result<String>;

    /// Whether the function must have seen the resource sound, to know what is wrong with it.
    fn needs_a_first_look(&self) -> bool {
        false
    }

    async fn spoil(&self, test: &Selftest, resource: &str) -> Result<()>;

    /// The hold that a function with these settings is right to answer with, in place of a repair.
    fn expected_hold(&self, _: &Selftest, _: &Settings) -> Option<Reason> {
        None
    }

    /// Whether AWS now has what a repair should have left.
    async fn is_sound(&self, test: &Selftest, resource: &str) -> Result<bool>;

    /// Makes the further calls that settle its points. What it saw before an error still counts.
    async fn probe(&self, test: &Selftest, resource: &str, seen: &mut Vec<Sighting>) -> Result<()>;
}

/// A row of "Unconfirmed on AWS" in the manual.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Point {
    pub id: &'static str,
    pub claim: &'static str,
}

impl Point {
    pub const fn new(id: &'static str, claim: &'static str) -> Self {
        Self { id, claim }
    }

    pub fn holds(self, holds: bool) -> Sighting {
        Sighting::Answer { point: self, holds }
    }

    /// It holds if the event of a successful call of this name passes `test`.
    pub fn shown_by(self, call: &'static str, test: fn(&Call) -> bool) -> Sighting {
        Sighting::Event {
            point: self,
            call,
            request: None,
            test,
        }
    }
}

/// Evidence for or against a point.
#[derive(Debug, Clone)]
pub enum Sighting {
    Answer {
        point: Point,
        holds: bool,
    },
    Event {
        point: Point,
        call: &'static str,
        /// The id of the only request that counts.
        request: Option<String>,
        test: fn(&Call) -> bool,
    },
}

/// A configuration whose calls count as a deployment tool's. The functions hold what a script wiped,
/// and whatever is changed with the console's credentials, which CloudShell has.
pub fn as_a_tool(config: &SdkConfig) -> SdkConfig {
    let client = config.http_client().unwrap_or_else(http_client);
    let client = http_client_fn(move |settings, components| {
        SharedHttpConnector::new(AsATool(client.http_connector(settings, components)))
    });
    config.to_builder().http_client(client).build()
}

#[derive(Debug)]
struct AsATool(SharedHttpConnector);

impl HttpConnector for AsATool {
    fn call(&self, mut request: HttpRequest) -> HttpConnectorFuture {
        // The user agent is not signed.
        let agent = user_agent(request.headers().contains_key(BY_ANOTHER_TOOL));
        request.headers_mut().insert("user-agent", agent);
        self.0.call(request)
    }
}

fn user_agent(is_another_tool: bool) -> String {
    let tool = match is_another_tool {
        true => "cloudformation.amazonaws.com",
        false => "terraform-provider-aws",
    };
    format!("{SELFTEST} {tool}/imitated")
}

#[cfg(test)]
mod tests {
    use aftercare_rules::Family;

    use super::*;

    #[test]
    fn its_calls_are_two_tools_even_with_the_credentials_of_cloudshell() {
        for (is_another, family) in [(false, Family::Terraform), (true, Family::CloudFormation)] {
            let call = Call::parse(serde_json::json!({
                "eventName": "PutBucketNotification", "eventSource": "s3.amazonaws.com",
                "eventTime": "2026-01-05T10:00:00Z", "sessionCredentialFromConsole": "true",
                "userAgent": format!("[{}]", user_agent(is_another)),
            }));
            assert_eq!(call.unwrap().caller().family, family);
        }
    }

    #[test]
    fn only_a_name_in_a_selftests_own_form_is_taken_for_one() {
        let name = Selftest::new(AccountRegion::new("111122223333", "us-east-1")).name;
        assert_eq!(Selftest::behind(&format!("{name}/live")), Some(&*name));
        for other in [
            "-notes",
            "-of-the-whole-team",
            "-ééééééé",
            "",
            "0123456789abc",
        ] {
            assert_eq!(Selftest::behind(&format!("{SELFTEST}{other}")), None);
        }
    }
}
