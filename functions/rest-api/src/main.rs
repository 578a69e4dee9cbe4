fn main() -> std::process::ExitCode {
    aftercare_lambda::main::<aftercare_rest_api::RestApi>()
}
