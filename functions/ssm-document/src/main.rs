fn main() -> std::process::ExitCode {
    aftercare_lambda::main::<aftercare_ssm_document::SsmDocument>()
}
