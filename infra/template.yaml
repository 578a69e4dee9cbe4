# Intrinsic functions are in their long form, so any YAML reader can load this file:
# the tests take the event patterns, the table and the roles from it.
AWSTemplateFormatVersion: "2010-09-09"
Description: Aftercare repairs what a deployment leaves wrong while reporting success.

Parameters:
  CodeBucket:
    Type: String
    Description: The bucket, in this region, that holds the function zips.
  CodePrefix:
    Type: String
    Default: ""
    Description: What precedes aftercare-KIND.zip in each key. Change it to deploy new code.
  TableName:
    Type: String
    Default: aftercare
    AllowedPattern: "[a-zA-Z0-9_.-]{3,255}"
    Description: The ledger's table. The CLI looks for "aftercare" unless AFTERCARE_TABLE is set.
  DryRun:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: While true, the functions report what they would repair and change nothing.
  SweepSchedule:
    Type: String
    Default: rate(1 hour)
    AllowedPattern: (rate|cron)\(.+\)
    Description: How often every resource is checked, in case an event was lost.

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

  # ---- iot-policy ----

  IotPolicyDeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-iot-policy-dead-letters
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  IotPolicyQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-iot-policy
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 720 # six times the function's timeout, as Lambda advises
      SqsManagedSseEnabled: true # EventBridge cannot write under alias/aws/sqs
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [IotPolicyDeadLetters, Arn]}
        maxReceiveCount: 5

  IotPolicyQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [{Ref: IotPolicyQueue}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [IotPolicyQueue, Arn]}
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - {"Fn::GetAtt": [IotPolicyRule, Arn]}
                  - {"Fn::GetAtt": [IotPolicySweepRule, Arn]}

  IotPolicyRule:
    Type: AWS::Events::Rule
    Properties:
      Name: aftercare-iot-policy
      Description: The calls that aftercare-iot-policy watches, failed ones included.
      EventPattern:
        account: [{Ref: "AWS::AccountId"}]
        source: [aws.iot]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventSource: [iot.amazonaws.com]
          eventName:
            - CreatePolicyVersion
            - SetDefaultPolicyVersion
      Targets:
        - Id: queue
          Arn: {"Fn::GetAtt": [IotPolicyQueue, Arn]}

  IotPolicySweepRule:
    Type: AWS::Events::Rule
    Properties:
      Name: aftercare-iot-policy-sweep
      Description: Has aftercare-iot-policy check every resource.
      ScheduleExpression: {Ref: SweepSchedule}
      Targets:
        - Id: queue
          Arn: {"Fn::GetAtt": [IotPolicyQueue, Arn]}
          Input: '{"action":"sweep"}'

  IotPolicyMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: {"Fn::GetAtt": [IotPolicyQueue, Arn]}
      FunctionName: {Ref: IotPolicyFunction}
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # Not reserved concurrency, which fails the stack where the account's quota is 10.
      ScalingConfig: {MaximumConcurrency: 2}

  IotPolicyLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: /aws/lambda/aftercare-iot-policy
      RetentionInDays: 90

  IotPolicyFunction:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: aftercare-iot-policy
      Description: Keeps a version slot free in IoT policies.
      Runtime: provided.al2023
      Handler: bootstrap
      Architectures: [x86_64]
      MemorySize: 512
      Timeout: 120
      RecursiveLoop: Allow # it waits by sending itself delayed messages
      Role: {"Fn::GetAtt": [IotPolicyRole, Arn]}
      Code:
        S3Bucket: {Ref: CodeBucket}
        S3Key: {"Fn::Sub": "${CodePrefix}aftercare-iot-policy.zip"}
      Environment:
        Variables:
          AFTERCARE_TABLE: {Ref: Ledger}
          AFTERCARE_QUEUE_URL: {Ref: IotPolicyQueue}
          AFTERCARE_EVENT_BUS: default
          AFTERCARE_DRY_RUN: {Ref: DryRun}

  IotPolicyRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: aftercare-iot-policy
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Logs
                Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: {"Fn::GetAtt": [IotPolicyLogs, Arn]}
              - Sid: Mapping
                Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
                Resource: {"Fn::GetAtt": [IotPolicyQueue, Arn]}
              - Sid: Resume
                Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {"Fn::GetAtt": [IotPolicyQueue, Arn]}
              - Sid: Ledger
                Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: {"Fn::GetAtt": [Ledger, Arn]}
              - Sid: Outcomes
                Effect: Allow
                Action: ["events:PutEvents"]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals: {"events:source": aftercare}
              - Sid: List
                Effect: Allow
                Action:
                  - iot:ListPolicies
                Resource: "*"
              - Sid: Observe
                Effect: Allow
                Action:
                  - iot:GetPolicy
                  - iot:GetPolicyVersion
                  - iot:ListPolicyVersions
                  - iot:ListTagsForResource
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:iot:${AWS::Region}:${AWS::AccountId}:policy/*
              - Sid: Repair
                Effect: Allow
                Action:
                  - iot:DeletePolicyVersion
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:iot:${AWS::Region}:${AWS::AccountId}:policy/*

  # ---- ssm-document ----

  SsmDocumentDeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-ssm-document-dead-letters
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  SsmDocumentQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-ssm-document
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 720 # six times the function's timeout, as Lambda advises
      SqsManagedSseEnabled: true # EventBridge cannot write under alias/aws/sqs
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [SsmDocumentDeadLetters, Arn]}
        maxReceiveCount: 5

  SsmDocumentQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [{Ref: SsmDocumentQueue}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [SsmDocumentQueue, Arn]}
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - {"Fn::GetAtt": [SsmDocumentRule, Arn]}
                  - {"Fn::GetAtt": [SsmDocumentSweepRule, Arn]}

  SsmDocumentRule:
    Type: AWS::Events::Rule
    Properties:
      Name: aftercare-ssm-document
      Description: The calls that aftercare-ssm-document watches, failed ones included.
      EventPattern:
        account: [{Ref: "AWS::AccountId"}]
        source: [aws.ssm]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventSource: [ssm.amazonaws.com]
          eventName:
            - UpdateDocument
            - UpdateDocumentDefaultVersion
      Targets:
        - Id: queue
          Arn: {"Fn::GetAtt": [SsmDocumentQueue, Arn]}

  SsmDocumentSweepRule:
    Type: AWS::Events::Rule
    Properties:
      Name: aftercare-ssm-document-sweep
      Description: Has aftercare-ssm-document check every resource.
      ScheduleExpression: {Ref: SweepSchedule}
      Targets:
        - Id: queue
          Arn: {"Fn::GetAtt": [SsmDocumentQueue, Arn]}
          Input: '{"action":"sweep"}'

  SsmDocumentMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: {"Fn::GetAtt": [SsmDocumentQueue, Arn]}
      FunctionName: {Ref: SsmDocumentFunction}
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # Not reserved concurrency, which fails the stack where the account's quota is 10.
      ScalingConfig: {MaximumConcurrency: 2}

  SsmDocumentLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: /aws/lambda/aftercare-ssm-document
      RetentionInDays: 90

  SsmDocumentFunction:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: aftercare-ssm-document
      Description: Makes an SSM document's new version its default.
      Runtime: provided.al2023
      Handler: bootstrap
      Architectures: [x86_64]
      MemorySize: 512
      Timeout: 120
      RecursiveLoop: Allow # it waits by sending itself delayed messages
      Role: {"Fn::GetAtt": [SsmDocumentRole, Arn]}
      Code:
        S3Bucket: {Ref: CodeBucket}
        S3Key: {"Fn::Sub": "${CodePrefix}aftercare-ssm-document.zip"}
      Environment:
        Variables:
          AFTERCARE_TABLE: {Ref: Ledger}
          AFTERCARE_QUEUE_URL: {Ref: SsmDocumentQueue}
          AFTERCARE_EVENT_BUS: default
          AFTERCARE_DRY_RUN: {Ref: DryRun}

  SsmDocumentRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: aftercare-ssm-document
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Logs
                Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: {"Fn::GetAtt": [SsmDocumentLogs, Arn]}
              - Sid: Mapping
                Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
                Resource: {"Fn::GetAtt": [SsmDocumentQueue, Arn]}
              - Sid: Resume
                Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {"Fn::GetAtt": [SsmDocumentQueue, Arn]}
              - Sid: Ledger
                Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: {"Fn::GetAtt": [Ledger, Arn]}
              - Sid: Outcomes
                Effect: Allow
                Action: ["events:PutEvents"]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals: {"events:source": aftercare}
              - Sid: List
                Effect: Allow
                Action:
                  - ssm:ListDocuments
                Resource: "*"
              - Sid: Observe
                Effect: Allow
                Action:
                  - ssm:DescribeDocument
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:document/*
              - Sid: Repair
                Effect: Allow
                Action:
                  - ssm:UpdateDocumentDefaultVersion
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:document/*

  # ---- rest-api ----

  RestApiDeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-rest-api-dead-letters
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  RestApiQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-rest-api
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 720 # six times the function's timeout, as Lambda advises
      SqsManagedSseEnabled: true # EventBridge cannot write under alias/aws/sqs
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [RestApiDeadLetters, Arn]}
        maxReceiveCount: 5

  RestApiQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [{Ref: RestApiQueue}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [RestApiQueue, Arn]}
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - {"Fn::GetAtt": [RestApiRule, Arn]}
                  - {"Fn::GetAtt": [RestApiSweepRule, Arn]}

  RestApiRule:
    Type: AWS::Events::Rule
    Properties:
      Name: aftercare-rest-api
      Description: The calls that aftercare-rest-api watches, failed ones included.
      EventPattern:
        account: [{Ref: "AWS::AccountId"}]
        source: [aws.apigateway]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventSource: [apigateway.amazonaws.com]
          eventName:
            - CreateRestApi
            - ImportRestApi
            - PutRestApi
            - UpdateRestApi
            - DeleteRestApi
            - CreateDeployment
            - CreateStage
            - UpdateStage
            - TagResource
            - UntagResource
            - CreateResource
            - UpdateResource
            - DeleteResource
            - CreateModel
            - UpdateModel
            - DeleteModel
            - CreateRequestValidator
            - UpdateRequestValidator
            - DeleteRequestValidator
            - CreateAuthorizer
            - UpdateAuthorizer
            - DeleteAuthorizer
            - PutMethod
            - UpdateMethod
            - DeleteMethod
            - PutMethodResponse
            - UpdateMethodResponse
            - DeleteMethodResponse
            - PutIntegration
            - UpdateIntegration
            - DeleteIntegration
            - PutIntegrationResponse
            - UpdateIntegrationResponse
            - DeleteIntegrationResponse
            - PutGatewayResponse
            - UpdateGatewayResponse
            - DeleteGatewayResponse
      Targets:
        - Id: queue
          Arn: {"Fn::GetAtt": [RestApiQueue, Arn]}

  RestApiSweepRule:
    Type: AWS::Events::Rule
    Properties:
      Name: aftercare-rest-api-sweep
      Description: Has aftercare-rest-api check every resource.
      ScheduleExpression: {Ref: SweepSchedule}
      Targets:
        - Id: queue
          Arn: {"Fn::GetAtt": [RestApiQueue, Arn]}
          Input: '{"action":"sweep"}'

  RestApiMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: {"Fn::GetAtt": [RestApiQueue, Arn]}
      FunctionName: {Ref: RestApiFunction}
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # Not reserved concurrency, which fails the stack where the account's quota is 10.
      ScalingConfig: {MaximumConcurrency: 2}

  RestApiLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: /aws/lambda/aftercare-rest-api
      RetentionInDays: 90

  RestApiFunction:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: aftercare-rest-api
      Description: Redeploys REST API stages that a change left behind.
      Runtime: provided.al2023
      Handler: bootstrap
      Architectures: [x86_64]
      MemorySize: 512
      Timeout: 120
      RecursiveLoop: Allow # it waits by sending itself delayed messages
      Role: {"Fn::GetAtt": [RestApiRole, Arn]}
      Code:
        S3Bucket: {Ref: CodeBucket}
        S3Key: {"Fn::Sub": "${CodePrefix}aftercare-rest-api.zip"}
      Environment:
        Variables:
          AFTERCARE_TABLE: {Ref: Ledger}
          AFTERCARE_QUEUE_URL: {Ref: RestApiQueue}
          AFTERCARE_EVENT_BUS: default
          AFTERCARE_DRY_RUN: {Ref: DryRun}

  RestApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: aftercare-rest-api
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Logs
                Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: {"Fn::GetAtt": [RestApiLogs, Arn]}
              - Sid: Mapping
                Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
                Resource: {"Fn::GetAtt": [RestApiQueue, Arn]}
              - Sid: Resume
                Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {"Fn::GetAtt": [RestApiQueue, Arn]}
              - Sid: Ledger
                Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource: {"Fn::GetAtt": [Ledger, Arn]}
              - Sid: Outcomes
                Effect: Allow
                Action: ["events:PutEvents"]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals: {"events:source": aftercare}
              - Sid: Observe
                Effect: Allow
                Action:
                  - apigateway:GET
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:apigateway:${AWS::Region}::/restapis
                  - Fn::Sub: arn:${AWS::Partition}:apigateway:${AWS::Region}::/restapis/*
              - Sid: Deploy
                Effect: Allow
                Action:
                  - apigateway:POST
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:apigateway:${AWS::Region}::/restapis/*/deployments
              - Sid: MoveStage
                Effect: Allow
                Action:
                  - apigateway:PATCH
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:apigateway:${AWS::Region}::/restapis/*/stages/*

Outputs:
  Table:
    Description: The ledger's table, for AFTERCARE_TABLE.
    Value: {Ref: Ledger}
