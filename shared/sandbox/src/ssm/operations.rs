//! The SSM calls. Every refusal is a 400.

use std::sync::Arc;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{AMAZON, Document, Version};
use crate::request::{Request, epoch, page, string, tag_list};
use crate::service::{Answer, Error, Operation, read, write};
use crate::{ACCOUNT, State};

const MAX_CONTENT: usize = 64 * 1024;
const MAX_VERSIONS: usize = 1000;
const MAX_PAGE: u64 = 50;

pub(super) static ALL: &[Operation] = &[
    read("DescribeDocument", "", describe),
    read("GetDocument", "", get),
    read("ListDocuments", "", list),
    read("ListDocumentVersions", "", list_versions),
    read("ListTagsForResource", "", list_tags),
    write("CreateDocument", "", 200, create),
    write("UpdateDocument", "", 200, update),
    write("UpdateDocumentDefaultVersion", "", 200, set_default),
    write("DeleteDocument", "", 200, delete),
    write("AddTagsToResource", "", 200, tag),
    write("RemoveTagsFromResource", "", 200, untag),
];

/// The document's name, whether it was given bare or as an ARN.
pub(super) fn name(request: &Request) -> &str {
    let given = request
        .optional("Name")
        .unwrap_or(request.text("ResourceId"));
    given
        .split_once(":document/")
        .map_or(given, |(_, name)| name)
}

fn refuse(code: &'static str, message: impl Into<String>) -> Error {
    Error::new(400, code, message)
}

fn invalid(message: impl Into<String>) -> Error {
    refuse("ValidationException", message)
}

fn missing(request: &Request) -> Error {
    let code = if request.optional("ResourceId").is_some() {
        "InvalidResourceId"
    } else {
        "InvalidDocument"
    };
    refuse(
        code,
        format!("Document with name {} does not exist.", name(request)),
    )
}

fn find<'a>(state: &'a State, request: &Request) -> Result<&'a Document, Error> {
    state
        .documents
        .get(name(request))
        .map(Arc::as_ref)
        .ok_or_else(|| missing(request))
}

fn find_own<'a>(state: &'a mut State, request: &Request) -> Result<&'a mut Document, Error> {
    let own = state
        .documents
        .get_mut(name(request))
        .filter(|document| document.owner == ACCOUNT);
    own.map(Arc::make_mut).ok_or_else(|| missing(request))
}

fn find_version<'a>(
    document: &'a Document,
    selector: Option<&str>,
) -> Result<(u64, &'a Version), Error> {
    let number = match selector {
        None | Some("$DEFAULT") => document.default_version,
        Some("$LATEST") => document.latest_version(),
        Some(number) => parse_number(number)?,
    };
    let unknown = || {
        refuse(
            "InvalidDocumentVersion",
            "The document version isn't valid or doesn't exist.",
        )
    };
    Ok((number, document.versions.get(&number).ok_or_else(unknown)?))
}

fn parse_number(text: &str) -> Result<u64, Error> {
    let number = text.parse().ok().filter(|_| !text.starts_with(['0', '+']));
    number.ok_or_else(|| {
        invalid("Value at 'documentVersion' failed to satisfy constraint: ^[1-9][0-9]*$")
    })
}

/// Writes do not take an ARN.
fn require_bare_name(request: &Request) -> Result<(), Error> {
    let name = request.text("Name");
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    if !(3..=128).contains(&name.len()) || !name.chars().all(allowed) {
        return Err(invalid(
            r"Value at 'name' failed to satisfy constraint: ^[a-zA-Z0-9_\-.]{3,128}$",
        ));
    }
    Ok(())
}

fn parse(content: &str, format: &str) -> Option<Value> {
    match format {
        "YAML" => serde_saphyr::from_str(content).ok(),
        _ => content.parse().ok(),
    }
}

fn new_version(request: &Request) -> Result<Version, Error> {
    let content = request.text("Content");
    let format = request.optional("DocumentFormat").unwrap_or("JSON");
    if content.len() > MAX_CONTENT {
        return Err(refuse(
            "MaxDocumentSizeExceeded",
            "The size limit of a document is 64 KB.",
        ));
    }
    if format != "TEXT" && !parse(content, format).is_some_and(|json| json.is_object()) {
        return Err(invalid(format!("{format} not well-formed.")));
    }
    let version_name = request.optional("VersionName").map(str::to_owned);
    let attachments = request.list("Attachments");
    Ok(Version {
        version_name,
        attachments: attachments.map(|one| string(&one["Name"])).collect(),
        ..Version::active(content, format, request.now)
    })
}

fn identifier(document: &Document, number: u64, version: &Version) -> Value {
    let parsed = parse(&version.content, &version.format).unwrap_or_default();
    json!({
        "Name": document.name,
        "Owner": document.owner,
        "DocumentType": document.document_type,
        "DocumentFormat": version.format,
        "DocumentVersion": number.to_string(),
        "VersionName": version.version_name,
        "SchemaVersion": parsed["schemaVersion"].as_str(),
        "CreatedDate": epoch(version.created),
        "ReviewStatus": version.review_status,
        "Tags": tag_list(&document.tags),
    })
}

fn description(document: &Document, selector: Option<&str>, request: &Request) -> Answer {
    let (number, version) = find_version(document, selector)?;
    let mut description = identifier(document, number, version);
    description["Hash"] = hex::encode(Sha256::digest(&version.content)).into();
    if !version.attachments.is_empty() {
        let names = version.attachments.iter();
        description["AttachmentsInformation"] = names.map(|name| json!({"Name": name})).collect();
    }
    description["HashType"] = "Sha256".into();
    description["Status"] = version.status(request.now).into();
    description["LatestVersion"] = document.latest_version().to_string().into();
    description["DefaultVersion"] = document.default_version.to_string().into();
    Ok(description)
}

fn create(state: &mut State, request: &Request) -> Answer {
    require_bare_name(request)?;
    let name = name(request);
    if ["aws", "amazon", "amzn"]
        .iter()
        .any(|prefix| name.to_lowercase().starts_with(prefix))
    {
        return Err(invalid(format!(
            "Invalid document name {name}: its prefix is reserved."
        )));
    }
    if state.documents.contains_key(name) {
        return Err(refuse(
            "DocumentAlreadyExists",
            format!("Document with same name {name} already exists"),
        ));
    }
    let document = Document {
        name: name.to_owned(),
        owner: ACCOUNT.to_owned(),
        document_type: request
            .optional("DocumentType")
            .unwrap_or("Command")
            .to_owned(),
        created: request.now,
        default_version: 1,
        versions: [(1, new_version(request)?)].into(),
        last_number: 1,
        tags: request.tag_list("Tags"),
    };
    let mut description = description(&document, None, request)?;
    description["Status"] = "Creating".into();
    state.documents.insert(name.to_owned(), Arc::new(document));
    Ok(json!({"DocumentDescription": description}))
}

fn update(state: &mut State, request: &Request) -> Answer {
    require_bare_name(request)?;
    let document = find_own(state, request)?;
    let mut version = new_version(request)?;
    let (base, _) = find_version(
        document,
        request.optional("DocumentVersion").or(Some("$LATEST")),
    )?;
    if base != document.latest_version() {
        return Err(refuse(
            "InvalidDocumentVersion",
            "Only the latest version of a document can be updated.",
        ));
    }
    let quirks = request.quirks;
    let compared = if quirks.ssm_duplicates_any_version {
        MAX_VERSIONS
    } else {
        1
    };
    if document
        .versions
        .values()
        .rev()
        .take(compared)
        .any(|old| old.content == version.content)
    {
        return Err(refuse(
            "DuplicateDocumentContent",
            "The content of the document matches another version.",
        ));
    }
    if version.version_name.is_some()
        && document
            .versions
            .values()
            .any(|old| old.version_name == version.version_name)
    {
        return Err(refuse(
            "DuplicateDocumentVersionName",
            "The version name has already been used in this document.",
        ));
    }
    if document.versions.len() >= MAX_VERSIONS {
        return Err(refuse(
            "DocumentVersionLimitExceeded",
            "The document has too many versions.",
        ));
    }
    version.settles = request
        .now
        .checked_add(quirks.ssm_updating_for)
        .unwrap_or(jiff::Timestamp::MAX);
    version.fails = quirks.ssm_updates_fail;
    document.last_number += 1;
    document.versions.insert(document.last_number, version);
    let mut description = description(document, Some("$LATEST"), request)?;
    // The answer is written before the version is processed, however soon that is.
    description["Status"] = "Updating".into();
    Ok(json!({"DocumentDescription": description}))
}

fn set_default(state: &mut State, request: &Request) -> Answer {
    require_bare_name(request)?;
    let selector = request.text("DocumentVersion");
    parse_number(selector)?;
    let document = find_own(state, request)?;
    document.default_version = find_version(document, Some(selector))?.0;
    Ok(json!({"Description": {"Name": document.name, "DefaultVersion": selector}}))
}

fn describe(state: &State, request: &Request) -> Answer {
    Ok(
        json!({"Document": description(find(state, request)?, request.optional("DocumentVersion"), request)?}),
    )
}

fn get(state: &State, request: &Request) -> Answer {
    let document = find(state, request)?;
    let (number, version) = find_version(document, request.optional("DocumentVersion"))?;
    let format = request.optional("DocumentFormat").unwrap_or("JSON");
    // AWS converts to the format asked for. JSON is already YAML.
    let converted = (format == "JSON" && version.format == "YAML")
        .then(|| parse(&version.content, "YAML"))
        .flatten();
    Ok(json!({
        "Name": document.name,
        "Content": converted.map_or_else(|| version.content.clone(), |json| format!("{json:#}")),
        "DocumentType": document.document_type,
        "DocumentFormat": format,
        "DocumentVersion": number.to_string(),
        "VersionName": version.version_name,
        "CreatedDate": epoch(version.created),
        "Status": version.status(request.now),
        "ReviewStatus": version.review_status,
    }))
}

fn list(state: &State, request: &Request) -> Answer {
    let size = request.get("MaxResults").as_u64().unwrap_or(MAX_PAGE);
    if !(1..=MAX_PAGE).contains(&size) {
        return Err(invalid(format!(
            "Value at 'maxResults' must be between 1 and {MAX_PAGE}"
        )));
    }
    let mut documents: Vec<_> = state.documents.iter().collect();
    for filter in request.list("Filters") {
        let matches: fn(&Document, &str) -> bool = match filter["Key"].as_str() {
            Some("Owner") => |document, owner| match owner {
                "Self" | "Private" => document.owner == ACCOUNT,
                "Amazon" | "Public" => document.owner == AMAZON,
                other => other == "All",
            },
            Some("DocumentType") => |document, wanted| document.document_type == wanted,
            Some("Name") => |document, prefix| document.name.starts_with(prefix),
            _ => {
                return Err(Error::not_implemented(&format!(
                    "the filter {}",
                    filter["Key"]
                )));
            }
        };
        let values: Vec<_> = filter["Values"]
            .as_array()
            .into_iter()
            .flatten()
            .map(string)
            .collect();
        documents.retain(|(_, document)| values.iter().any(|value| matches(document, value)));
    }
    let (identifiers, next) = page(documents, request.text("NextToken"), size, |_, document| {
        find_version(document, None)
            .map(|(number, version)| identifier(document, number, version))
            .unwrap_or_default()
    });
    Ok(json!({"DocumentIdentifiers": identifiers, "NextToken": next}))
}

/// Newest first.
fn list_versions(state: &State, request: &Request) -> Answer {
    let document = find(state, request)?;
    let from = request.text("NextToken").parse().unwrap_or(u64::MAX);
    let mut versions = document.versions.range(..=from).rev();
    let listed = versions.by_ref().take(MAX_PAGE as usize);
    let listed = Vec::from_iter(listed.map(|(number, version)| {
        json!({
            "Name": document.name,
            "DocumentVersion": number.to_string(),
            "VersionName": version.version_name,
            "CreatedDate": epoch(version.created),
            "IsDefaultVersion": *number == document.default_version,
            "DocumentFormat": version.format,
            "Status": version.status(request.now),
        })
    }));
    let next = versions.next().map(|(number, _)| number.to_string());
    Ok(json!({"DocumentVersions": listed, "NextToken": next}))
}

/// With no version named, the whole document goes.
fn delete(state: &mut State, request: &Request) -> Answer {
    let document = find_own(state, request)?;
    if let Some(selector) = request.optional("DocumentVersion") {
        let (number, _) = find_version(document, Some(selector))?;
        if number == document.default_version {
            return Err(refuse(
                "InvalidDocumentOperation",
                "Default version of the document can't be deleted.",
            ));
        }
        document.versions.remove(&number);
    } else {
        state.documents.remove(name(request));
    }
    Ok(Value::Null)
}

fn list_tags(state: &State, request: &Request) -> Answer {
    Ok(json!({"TagList": tag_list(&find(state, request)?.tags)}))
}

fn tag(state: &mut State, request: &Request) -> Answer {
    find_own(state, request)?
        .tags
        .extend(request.tag_list("Tags"));
    Ok(Value::Null)
}

fn untag(state: &mut State, request: &Request) -> Answer {
    find_own(state, request)?
        .tags
        .retain(|key, _| !request.list("TagKeys").any(|gone| gone == key));
    Ok(Value::Null)
}
