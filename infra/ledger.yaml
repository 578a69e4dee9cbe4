# Made by `cargo run -p aftercare-generate` from the kinds' manifests. Do not edit.
#
# For a StackSet on the organization's root. With the table here and ExistingTable=true in the other
# set, an account's stack can be deleted and made again, as when the account moves between units.
AWSTemplateFormatVersion: "2010-09-09"
Description: Aftercare's ledger, apart from the stack that uses it.

Parameters:
  TableName:
    Type: String
    Default: aftercare
    AllowedPattern: "[a-zA-Z0-9_.-]{3,255}"
    Description: The ledger's table. The CLI looks for "aftercare" unless AFTERCARE_TABLE is set.
  KmsKeyArn:
    Type: String
    Default: ""
    Description: Your key for the table. Give the stack the same.

Conditions:
  HasKey: {"Fn::Not": [{"Fn::Equals": [{Ref: KmsKeyArn}, ""]}]}

Resources:
  Ledger:
    Type: AWS::DynamoDB::Table
    # It holds the only copy of what the functions deleted.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: {Ref: TableName}
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      TimeToLiveSpecification: {AttributeName: expires_at, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification:
        Fn::If: [HasKey, {SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: {Ref: KmsKeyArn}}, {Ref: "AWS::NoValue"}]
