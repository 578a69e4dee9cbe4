fn main() -> std::process::ExitCode {
    aftercare_lambda::main::<aftercare_iot_policy::IotPolicy>()
}
