# Made by `cargo run -p aftercare-generate` from the kinds' manifests. Do not edit.
#
# Plain CloudFormation with no transform, so it can go out as a StackSet. Intrinsic functions are in
# their long form, so any YAML reader can load it. A kind is its parameters, a condition and one
# block of resources.
AWSTemplateFormatVersion: "2010-09-09"
Description: Aftercare repairs what a deployment leaves wrong while reporting success.

Parameters:
  CodeBucket:
    Type: String
    AllowedPattern: '[a-z0-9.-]*(\{region\})?[a-z0-9.-]*'
    ConstraintDescription: must be a bucket's name, with {region} in it at most once
    Description: The bucket, in this region, that holds the function zips. {region} in it stands for the region.
  CodePrefix:
    Type: String
    Default: ""
    Description: What precedes aftercare-KIND.zip in each key. Change it to deploy new code.
  InstalledBy:
    Type: String
    Default: template
    AllowedValues: [template, script]
    Description: The deploy script sets this, so that aftercare doctor gives advice in its terms.
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
    Description: The processor that the zips were built for.
  TableName:
    Type: String
    Default: aftercare
    AllowedPattern: "[a-zA-Z0-9_.-]{3,255}"
    Description: The ledger's table. The CLI looks for "aftercare" unless AFTERCARE_TABLE is set.
  ExistingTable:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Use the table that an earlier install left, instead of making one.
  DryRun:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: While true, the functions report what they would repair and change nothing.
  SettleSeconds:
    Type: String
    Default: "60"
    AllowedPattern: "([0-9]{1,3}|1[0-7][0-9]{2}|1800)"
    ConstraintDescription: must be a whole number from 0 to 1800
    Description: How long a resource must be quiet before a repair.
  SweepSchedule:
    Type: String
    Default: rate(1 hour)
    AllowedPattern: (rate|cron)\(.+\)
    ConstraintDescription: must be rate(...) or cron(...)
    Description: How often every resource is checked, in case an event was lost.
  MissedSweepHours:
    Type: Number
    Default: 3
    MinValue: 1
    MaxValue: 168
    Description: Alarm after this many hours with no finished sweep. Keep it above the schedule's interval.
  Monitoring:
    Type: String
    Default: full
    AllowedValues: [full, lean]
    Description: Lean has no dashboard, and alarms only for dead letters and a stopped sweep.
  EventBusName:
    Type: String
    Default: default
    AllowedPattern: "[a-zA-Z0-9_.-]{1,256}"
    Description: The existing bus, in this account and region, where outcomes are published.
  NotificationEmail:
    Type: String
    Default: ""
    AllowedPattern: "([^@ ]+@[^@ ]+)?"
    ConstraintDescription: must be one email address, or empty
    Description: An address to subscribe to the topic.
  NotifyOn:
    Type: String
    Default: warning
    AllowedValues: [info, warning, critical]
    Description: The least severity that reaches the topic. A finding that was sent is sent again when it closes.
  NotificationFormat:
    Type: String
    Default: text
    AllowedValues: [text, chat]
    Description: Lines of text, or the JSON that AWS's chat integration shows in Slack and Teams.
  HubBusArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:events:[a-z0-9-]+:[0-9]{12}:event-bus/[a-zA-Z0-9_.-]+)?"
    ConstraintDescription: must be an event bus's ARN, or empty
    Description: A bus that also gets every outcome and alarm, such as the one that hub.yaml makes.
  LogRetentionDays:
    Type: Number
    Default: 90
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Description: How long the functions' logs, and the optional trail's, are kept.
  PermissionsBoundary:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:iam::[a-z0-9]+:policy/.+)?"
    ConstraintDescription: must be a managed policy's ARN, or empty
    Description: A permissions boundary for the functions' roles.
  KmsKeyArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/.+)?"
    ConstraintDescription: must be a key's ARN, not an alias, or empty
    Description: Your key for the table, queues, topic, logs and trail. Its policy must admit those services.
  CreateTrail:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Make a trail of this region's write calls. With no trail at all, no event arrives.
  AllowRecursiveLoop:
    Type: String
    Default: auto
    AllowedValues: [auto, "true", "false"]
    Description: Whether the functions get Lambda's setting RecursiveLoop. Auto leaves it out in the regions known to lack it.

  IotPolicyEnabled:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Install aftercare-iot-policy, in the regions that have IoT policies.
  IotPolicyRepair:
    Type: String
    Default: "*"
    MaxLength: 1500
    AllowedPattern: '(?!.*\*\*)[^{}\[]*(\[[^{},\]]+\][^{}\[]*)*'
    ConstraintDescription: must be comma-separated globs, with no braces, ** or unclosed [
    Description: Comma-separated globs of IoT policies to repair without a tag.
  IotPolicyIgnore:
    Type: String
    Default: ""
    MaxLength: 1500
    AllowedPattern: '(?!.*\*\*)[^{}\[]*(\[[^{},\]]+\][^{}\[]*)*'
    ConstraintDescription: must be comma-separated globs, with no braces, ** or unclosed [
    Description: Comma-separated globs of IoT policies to leave alone.
  IotPolicyKeepVersions:
    Type: Number
    Default: 4
    AllowedValues: [2, 3, 4]
    Description: How many of a policy's five versions are kept.

  SsmDocumentEnabled:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Install aftercare-ssm-document.
  SsmDocumentRepair:
    Type: String
    Default: ""
    MaxLength: 1500
    AllowedPattern: '(?!.*\*\*)[^{}\[]*(\[[^{},\]]+\][^{}\[]*)*'
    ConstraintDescription: must be comma-separated globs, with no braces, ** or unclosed [
    Description: Comma-separated globs of SSM documents to repair without a tag.
  SsmDocumentIgnore:
    Type: String
    Default: ""
    MaxLength: 1500
    AllowedPattern: '(?!.*\*\*)[^{}\[]*(\[[^{},\]]+\][^{}\[]*)*'
    ConstraintDescription: must be comma-separated globs, with no braces, ** or unclosed [
    Description: Comma-separated globs of SSM documents to leave alone.

  RestApiEnabled:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Install aftercare-rest-api.
  RestApiRepair:
    Type: String
    Default: ""
    MaxLength: 1500
    AllowedPattern: '(?!.*\*\*)[^{}\[]*(\[[^{},\]]+\][^{}\[]*)*'
    ConstraintDescription: must be comma-separated globs, with no braces, ** or unclosed [
    Description: Comma-separated globs of REST APIs and stages to repair without a tag.
  RestApiIgnore:
    Type: String
    Default: ""
    MaxLength: 1500
    AllowedPattern: '(?!.*\*\*)[^{}\[]*(\[[^{},\]]+\][^{}\[]*)*'
    ConstraintDescription: must be comma-separated globs, with no braces, ** or unclosed [
    Description: Comma-separated globs of REST APIs and stages to leave alone.

  S3ReplicationEnabled:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Install aftercare-s3-replication.
  S3ReplicationRepair:
    Type: String
    Default: ""
    MaxLength: 1500
    AllowedPattern: '(?!.*\*\*)[^{}\[]*(\[[^{},\]]+\][^{}\[]*)*'
    ConstraintDescription: must be comma-separated globs, with no braces, ** or unclosed [
    Description: Comma-separated globs of buckets to repair without a tag.
  S3ReplicationIgnore:
    Type: String
    Default: ""
    MaxLength: 1500
    AllowedPattern: '(?!.*\*\*)[^{}\[]*(\[[^{},\]]+\][^{}\[]*)*'
    ConstraintDescription: must be comma-separated globs, with no braces, ** or unclosed [
    Description: Comma-separated globs of buckets to leave alone.
  ReplicationRoles:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: '(arn:[a-z-]+:iam::([0-9]{12}|\*):role/(\*?[\w+=.@/-])+\*?)?'
    ConstraintDescription: must be comma-separated ARNs of roles, in which * may stand for the account and for parts of the name, or empty
    Description: The roles that a restored replication configuration may use, as ARNs in which * stands for any text. With none, a wipe is only reported.

  LambdaAliasEnabled:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Install aftercare-lambda-alias.
  LambdaAliasRepair:
    Type: String
    Default: ""
    MaxLength: 1500
    AllowedPattern: '(?!.*\*\*)[^{}\[]*(\[[^{},\]]+\][^{}\[]*)*'
    ConstraintDescription: must be comma-separated globs, with no braces, ** or unclosed [
    Description: Comma-separated globs of Lambda aliases to repair without a tag.
  LambdaAliasIgnore:
    Type: String
    Default: ""
    MaxLength: 1500
    AllowedPattern: '(?!.*\*\*)[^{}\[]*(\[[^{},\]]+\][^{}\[]*)*'
    ConstraintDescription: must be comma-separated globs, with no braces, ** or unclosed [
    Description: Comma-separated globs of Lambda aliases to leave alone.

  S3NotificationEnabled:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Install aftercare-s3-notification.
  S3NotificationRepair:
    Type: String
    Default: ""
    MaxLength: 1500
    AllowedPattern: '(?!.*\*\*)[^{}\[]*(\[[^{},\]]+\][^{}\[]*)*'
    ConstraintDescription: must be comma-separated globs, with no braces, ** or unclosed [
    Description: Comma-separated globs of buckets to repair without a tag.
  S3NotificationIgnore:
    Type: String
    Default: ""
    MaxLength: 1500
    AllowedPattern: '(?!.*\*\*)[^{}\[]*(\[[^{},\]]+\][^{}\[]*)*'
    ConstraintDescription: must be comma-separated globs, with no braces, ** or unclosed [
    Description: Comma-separated globs of buckets to leave alone.

Conditions:
  MakesTable: {"Fn::Equals": [{Ref: ExistingTable}, "false"]}
  MakesTrail: {"Fn::Equals": [{Ref: CreateTrail}, "true"]}
  HasBoundary: {"Fn::Not": [{"Fn::Equals": [{Ref: PermissionsBoundary}, ""]}]}
  HasEmail: {"Fn::Not": [{"Fn::Equals": [{Ref: NotificationEmail}, ""]}]}
  NotifiesOnInfo: {"Fn::Equals": [{Ref: NotifyOn}, info]}
  NotifiesOnWarning: {"Fn::Equals": [{Ref: NotifyOn}, warning]}
  IsForChat: {"Fn::Equals": [{Ref: NotificationFormat}, chat]}
  HasHub: {"Fn::Not": [{"Fn::Equals": [{Ref: HubBusArn}, ""]}]}
  HasKey: {"Fn::Not": [{"Fn::Equals": [{Ref: KmsKeyArn}, ""]}]}
  IsLean: {"Fn::Equals": [{Ref: Monitoring}, lean]}
  IsFull: {"Fn::Equals": [{Ref: Monitoring}, full]}
  LacksLoopDetection:
    Fn::Or:
      - Fn::Equals: [{Ref: "AWS::Region"}, ap-southeast-6]
      - Fn::Equals: [{Ref: "AWS::Region"}, mx-central-1]
      - Fn::Equals: [{Ref: "AWS::Region"}, us-gov-east-1]
      - Fn::Equals: [{Ref: "AWS::Region"}, us-gov-west-1]
  AllowsLoop:
    Fn::Or:
      - Fn::Equals: [{Ref: AllowRecursiveLoop}, "true"]
      - Fn::And: [{"Fn::Equals": [{Ref: AllowRecursiveLoop}, auto]}, {"Fn::Not": [{Condition: LacksLoopDetection}]}]
  LacksIotPolicy:
    Fn::Or:
      - Fn::Or:
          - Fn::Equals: [{Ref: "AWS::Region"}, af-south-1]
          - Fn::Equals: [{Ref: "AWS::Region"}, ap-east-2]
          - Fn::Equals: [{Ref: "AWS::Region"}, ap-northeast-3]
          - Fn::Equals: [{Ref: "AWS::Region"}, ap-south-2]
          - Fn::Equals: [{Ref: "AWS::Region"}, ap-southeast-3]
          - Fn::Equals: [{Ref: "AWS::Region"}, ap-southeast-4]
          - Fn::Equals: [{Ref: "AWS::Region"}, ap-southeast-6]
          - Fn::Equals: [{Ref: "AWS::Region"}, ap-southeast-7]
          - Fn::Equals: [{Ref: "AWS::Region"}, ca-west-1]
          - Fn::Equals: [{Ref: "AWS::Region"}, eu-central-2]
      - Fn::Or:
          - Fn::Equals: [{Ref: "AWS::Region"}, eusc-de-east-1]
          - Fn::Equals: [{Ref: "AWS::Region"}, mx-central-1]
          - Fn::Equals: [{Ref: "AWS::Region"}, sa-west-1]
  HasIotPolicy:
    Fn::And: [{"Fn::Equals": [{Ref: IotPolicyEnabled}, "true"]}, {"Fn::Not": [{Condition: LacksIotPolicy}]}]
  HasIotPolicyInFull: {"Fn::And": [{Condition: HasIotPolicy}, {Condition: IsFull}]}
  HasSsmDocument: {"Fn::Equals": [{Ref: SsmDocumentEnabled}, "true"]}
  HasSsmDocumentInFull: {"Fn::And": [{Condition: HasSsmDocument}, {Condition: IsFull}]}
  HasRestApi: {"Fn::Equals": [{Ref: RestApiEnabled}, "true"]}
  HasRestApiInFull: {"Fn::And": [{Condition: HasRestApi}, {Condition: IsFull}]}
  HasS3Replication: {"Fn::Equals": [{Ref: S3ReplicationEnabled}, "true"]}
  HasS3ReplicationInFull: {"Fn::And": [{Condition: HasS3Replication}, {Condition: IsFull}]}
  HasReplicationRoles: {"Fn::Not": [{"Fn::Equals": [{"Fn::Select": [0, {Ref: ReplicationRoles}]}, ""]}]}
  HasLambdaAlias: {"Fn::Equals": [{Ref: LambdaAliasEnabled}, "true"]}
  HasLambdaAliasInFull: {"Fn::And": [{Condition: HasLambdaAlias}, {Condition: IsFull}]}
  HasS3Notification: {"Fn::Equals": [{Ref: S3NotificationEnabled}, "true"]}
  HasS3NotificationInFull: {"Fn::And": [{Condition: HasS3Notification}, {Condition: IsFull}]}

Resources:
  Ledger:
    Type: AWS::DynamoDB::Table
    Condition: MakesTable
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

  # ---- notifications ----

  Topic:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: aftercare
      DisplayName: Aftercare
      # Never alias/aws/sns, under which neither alarms nor rules can publish.
      KmsMasterKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  TopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [{Ref: Topic}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # EventBridge supports no condition in a topic's policy.
          - Sid: Outcomes
            Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sns:Publish
            Resource: {Ref: Topic}
          - Sid: Alarms
            Effect: Allow
            Principal: {Service: cloudwatch.amazonaws.com}
            Action: sns:Publish
            Resource: {Ref: Topic}
            Condition:
              ArnLike:
                aws:SourceArn:
                  Fn::Sub: arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:aftercare-*

  EmailSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties:
      TopicArn: {Ref: Topic}
      Protocol: email
      Endpoint: {Ref: NotificationEmail}

  NotifyRule:
    Type: AWS::Events::Rule
    DependsOn: TopicPolicy
    Properties:
      Name: aftercare-notify
      Description: Tells a person of the outcomes that need one.
      EventBusName: {Ref: EventBusName}
      EventPattern:
        account: [{Ref: "AWS::AccountId"}]
        source: [aftercare]
        detail-type: [Aftercare Outcome]
        detail:
          notice:
            level:
              Fn::If:
                - NotifiesOnInfo
                - [info, warning, critical]
                - {"Fn::If": [NotifiesOnWarning, [warning, critical], [critical]]}
      Targets:
        - Id: topic
          Arn: {Ref: Topic}
          # A transformer escapes nothing, and one quote would lose the message.
          # The fields of "notice" are never null and need no escaping.
          InputTransformer:
            Fn::If:
              - IsForChat
              - InputPathsMap:
                  title: $.detail.notice.chat.title
                  summary: $.detail.notice.chat.summary
                  origin: $.detail.notice.chat.origin
                  next: $.detail.notice.chat.next
                  account: $.detail.account
                  region: $.detail.region
                InputTemplate: |-
                  {"version": "1.0", "source": "custom", "content": {"textType": "client-markdown",
                    "title": "<title> in account <account>, <region>",
                    "description": "<summary> <origin>", "nextSteps": ["<next>"]}}
              - InputPathsMap:
                  headline: $.detail.notice.headline
                  summary: $.detail.notice.summary
                  origin: $.detail.notice.origin
                  next: $.detail.notice.next
                  id: $.detail.id
                  account: $.detail.account
                  region: $.detail.region
                InputTemplate: |-
                  "<headline>"
                  "<summary>"
                  "<origin>"
                  "Next: <next>"
                  "Outcome <id> in account <account>, <region>."

  HubRole:
    Type: AWS::IAM::Role
    Condition: HasHub
    Properties:
      PermissionsBoundary: {"Fn::If": [HasBoundary, {Ref: PermissionsBoundary}, {Ref: "AWS::NoValue"}]}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: hub
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: events:PutEvents
                Resource: {Ref: HubBusArn}

  HubRule:
    Type: AWS::Events::Rule
    Condition: HasHub
    Properties:
      Name: aftercare-hub
      Description: Sends every outcome to the hub.
      EventBusName: {Ref: EventBusName}
      EventPattern:
        account: [{Ref: "AWS::AccountId"}]
        source: [aftercare]
        detail-type: [Aftercare Outcome]
      Targets:
        - {Id: hub, Arn: {Ref: HubBusArn}, RoleArn: {"Fn::GetAtt": [HubRole, Arn]}}

  HubAlarmRule:
    Type: AWS::Events::Rule
    Condition: HasHub
    Properties:
      Name: aftercare-hub-alarms
      Description: Sends this stack's alarms to the hub.
      EventPattern:
        account: [{Ref: "AWS::AccountId"}]
        source: [aws.cloudwatch]
        detail-type: [CloudWatch Alarm State Change]
        detail:
          alarmName: [{prefix: aftercare-}]
          state:
            value: [ALARM]
      Targets:
        - {Id: hub, Arn: {Ref: HubBusArn}, RoleArn: {"Fn::GetAtt": [HubRole, Arn]}}

  # ---- monitoring ----

  MissedSweepAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: IsLean
    Properties:
      AlarmName: aftercare-missed-sweep
      AlarmDescription: Some kind has finished no sweep lately. Run aftercare doctor.
      Namespace: Aftercare
      MetricName: SweepRounds
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: {Ref: MissedSweepHours}
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [{Ref: Topic}]

  # Its searches find every kind, so a new kind adds nothing here.
  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: IsFull
    Properties:
      DashboardName: {"Fn::Sub": "aftercare-${AWS::Region}"} # dashboards are global
      DashboardBody:
        Fn::Sub: |
          {"start": "-P1D", "widgets": [
            {"type": "metric", "width": 12, "height": 6, "properties": {"title": "Outcomes", "region": "${AWS::Region}",
              "metrics": [[{"id": "e1", "expression": "SEARCH('{Aftercare,kind,status} MetricName=\"Outcomes\" NOT status=\"healthy\"', 'Sum', 300)"}]]}},
            {"type": "metric", "width": 12, "height": 6, "properties": {"title": "Finished sweeps", "region": "${AWS::Region}",
              "metrics": [[{"id": "e1", "expression": "SEARCH('{Aftercare,kind} MetricName=\"Sweeps\"', 'Sum', 300)"}]]}},
            {"type": "metric", "width": 12, "height": 6, "properties": {"title": "Function errors", "region": "${AWS::Region}",
              "metrics": [[{"id": "e1", "expression": "SEARCH('{AWS/Lambda,FunctionName} MetricName=\"Errors\" aftercare', 'Sum', 300)"}]]}},
            {"type": "metric", "width": 12, "height": 6, "properties": {"title": "Longest invocation", "region": "${AWS::Region}",
              "metrics": [[{"id": "e1", "expression": "SEARCH('{AWS/Lambda,FunctionName} MetricName=\"Duration\" aftercare', 'Maximum', 300)"}]]}},
            {"type": "metric", "width": 12, "height": 6, "properties": {"title": "Messages waiting, and dead letters", "region": "${AWS::Region}",
              "metrics": [[{"id": "e1", "expression": "SEARCH('{AWS/SQS,QueueName} MetricName=\"ApproximateNumberOfMessagesVisible\" aftercare', 'Maximum', 300)"}]]}},
            {"type": "metric", "width": 12, "height": 6, "properties": {"title": "Age of the oldest message", "region": "${AWS::Region}",
              "metrics": [[{"id": "e1", "expression": "SEARCH('{AWS/SQS,QueueName} MetricName=\"ApproximateAgeOfOldestMessage\" aftercare', 'Maximum', 300)"}]]}}
          ]}

  # ---- the optional trail ----

  TrailBucket:
    Type: AWS::S3::Bucket
    Condition: MakesTrail
    # A bucket with objects in it would fail the stack's deletion.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - {Status: Enabled, ExpirationInDays: {Ref: LogRetentionDays}}

  TrailBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: MakesTrail
    Properties:
      Bucket: {Ref: TrailBucket}
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: cloudtrail.amazonaws.com}
            Action: s3:GetBucketAcl
            Resource: {"Fn::GetAtt": [TrailBucket, Arn]}
            Condition:
              StringEquals:
                aws:SourceArn:
                  Fn::Sub: arn:${AWS::Partition}:cloudtrail:${AWS::Region}:${AWS::AccountId}:trail/aftercare
          - Effect: Allow
            Principal: {Service: cloudtrail.amazonaws.com}
            Action: s3:PutObject
            Resource: {"Fn::Sub": "${TrailBucket.Arn}/AWSLogs/${AWS::AccountId}/*"}
            Condition:
              StringEquals:
                s3:x-amz-acl: bucket-owner-full-control
                aws:SourceArn:
                  Fn::Sub: arn:${AWS::Partition}:cloudtrail:${AWS::Region}:${AWS::AccountId}:trail/aftercare
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [{"Fn::GetAtt": [TrailBucket, Arn]}, {"Fn::Sub": "${TrailBucket.Arn}/*"}]
            Condition:
              Bool: {"aws:SecureTransport": "false"}

  Trail:
    Type: AWS::CloudTrail::Trail
    Condition: MakesTrail
    DependsOn: TrailBucketPolicy
    Properties:
      TrailName: aftercare
      S3BucketName: {Ref: TrailBucket}
      IsLogging: true
      IncludeGlobalServiceEvents: false
      EnableLogFileValidation: true
      KMSKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      EventSelectors:
        - {ReadWriteType: WriteOnly, IncludeManagementEvents: true}

  # ---- iot-policy ----

  IotPolicyDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasIotPolicy
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-iot-policy-dead-letters
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: {"Fn::If": [HasKey, false, true]}
      KmsMasterKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  IotPolicyQueue:
    Type: AWS::SQS::Queue
    Condition: HasIotPolicy
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-iot-policy
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 180 # Lambda's advice of six timeouts is for throttling, which the mapping's cap rules out
      SqsManagedSseEnabled: {"Fn::If": [HasKey, false, true]} # EventBridge cannot write under alias/aws/sqs
      KmsMasterKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [IotPolicyDeadLetters, Arn]}
        maxReceiveCount: 5

  IotPolicyQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasIotPolicy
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
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-iot-policy
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-iot-policy-sweep
          # Whoever can send here can use the role, and without this any identity policy could allow it.
          - Effect: Deny
            Principal: "*"
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [IotPolicyQueue, Arn]}
            Condition:
              ArnNotEquals:
                aws:PrincipalArn: {"Fn::GetAtt": [IotPolicyRole, Arn]}
                aws:SourceArn:
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-iot-policy
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-iot-policy-sweep
              StringNotEquals:
                aws:CalledViaLast: sqs.amazonaws.com # a redrive of dead letters

  IotPolicyRule:
    Type: AWS::Events::Rule
    Condition: HasIotPolicy
    DependsOn: IotPolicyQueuePolicy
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
    Condition: HasIotPolicy
    DependsOn: IotPolicyQueuePolicy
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
    Condition: HasIotPolicy
    Properties:
      EventSourceArn: {"Fn::GetAtt": [IotPolicyQueue, Arn]}
      FunctionName: {Ref: IotPolicyFunction}
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # Not reserved concurrency, which fails the stack where the account's quota is 10.
      ScalingConfig: {MaximumConcurrency: 2}

  IotPolicyLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasIotPolicy
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: /aws/lambda/aftercare-iot-policy
      RetentionInDays: {Ref: LogRetentionDays}
      KmsKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  IotPolicyFunction:
    Type: AWS::Lambda::Function
    Condition: HasIotPolicy
    Properties:
      FunctionName: aftercare-iot-policy
      Description: Keeps a version slot free in IoT policies.
      Runtime: provided.al2023
      Handler: bootstrap
      Architectures: [{Ref: Architecture}]
      MemorySize: 512
      Timeout: 120
      RecursiveLoop: {"Fn::If": [AllowsLoop, Allow, {Ref: "AWS::NoValue"}]} # it waits by sending itself delayed messages
      Role: {"Fn::GetAtt": [IotPolicyRole, Arn]}
      Code:
        # CloudFormation cannot replace text. So "/{region}" is appended, the first {region} is
        # replaced, and what follows the slash is dropped.
        S3Bucket:
          Fn::Select:
            - 0
            - Fn::Split:
                - /
                - Fn::Join:
                    - ""
                    - - {"Fn::Select": [0, {"Fn::Split": ["{region}", {"Fn::Sub": "${CodeBucket}/{region}"}]}]}
                      - {Ref: "AWS::Region"}
                      - {"Fn::Select": [1, {"Fn::Split": ["{region}", {"Fn::Sub": "${CodeBucket}/{region}"}]}]}
        S3Key: {"Fn::Sub": "${CodePrefix}aftercare-iot-policy.zip"}
      Environment:
        Variables:
          AFTERCARE_TABLE: {"Fn::If": [MakesTable, {Ref: Ledger}, {Ref: TableName}]}
          AFTERCARE_QUEUE_URL: {Ref: IotPolicyQueue}
          AFTERCARE_EVENT_BUS: {Ref: EventBusName}
          AFTERCARE_DRY_RUN: {Ref: DryRun}
          AFTERCARE_SETTLE_SECONDS: {Ref: SettleSeconds}
          AFTERCARE_MISSED_SWEEP_HOURS: {"Fn::Sub": "${MissedSweepHours}"}
          AFTERCARE_KINDS:
            Fn::Join:
              - ","
              - - iot-policy
                - {"Fn::If": [HasSsmDocument, ssm-document, ""]}
                - {"Fn::If": [HasRestApi, rest-api, ""]}
                - {"Fn::If": [HasS3Replication, s3-replication, ""]}
                - {"Fn::If": [HasLambdaAlias, lambda-alias, ""]}
                - {"Fn::If": [HasS3Notification, s3-notification, ""]}
          AFTERCARE_MONITORING: {Ref: Monitoring}
          AFTERCARE_INSTALLED_BY: {Ref: InstalledBy}
          AFTERCARE_STACK: {Ref: "AWS::StackName"}
          AFTERCARE_IOT_POLICY_REPAIR: {Ref: IotPolicyRepair}
          AFTERCARE_IOT_POLICY_IGNORE: {Ref: IotPolicyIgnore}
          AFTERCARE_IOT_POLICY_KEEP_VERSIONS: {Ref: IotPolicyKeepVersions}

  IotPolicyRole:
    Type: AWS::IAM::Role
    Condition: HasIotPolicy
    Properties:
      PermissionsBoundary: {"Fn::If": [HasBoundary, {Ref: PermissionsBoundary}, {Ref: "AWS::NoValue"}]}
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
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${TableName}
              - Sid: Outcomes
                Effect: Allow
                Action: ["events:PutEvents"]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${EventBusName}
                Condition:
                  ForAllValues:StringEquals: {"events:source": aftercare}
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
              - Sid: Undo
                Effect: Allow
                Action:
                  - iot:CreatePolicyVersion
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:iot:${AWS::Region}:${AWS::AccountId}:policy/*
        - Fn::If:
            - HasKey
            - PolicyName: key
              PolicyDocument:
                Version: "2012-10-17"
                Statement:
                  - Sid: Key
                    Effect: Allow
                    Action: ["kms:Decrypt", "kms:GenerateDataKey"]
                    Resource: {Ref: KmsKeyArn}
                    Condition:
                      StringLike: {"kms:ViaService": ["sqs.*", "dynamodb.*"]}
            - {Ref: "AWS::NoValue"}

  IotPolicyDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasIotPolicy
    Properties:
      AlarmName: aftercare-iot-policy-dead-letters
      AlarmDescription: A message failed five times. Run aftercare doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [IotPolicyDeadLetters, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [{Ref: Topic}]

  IotPolicyErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasIotPolicyInFull
    Properties:
      AlarmName: aftercare-iot-policy-errors
      AlarmDescription: An invocation failed. Read the log group /aws/lambda/aftercare-iot-policy.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {Ref: IotPolicyFunction}}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{Ref: Topic}]

  IotPolicyQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasIotPolicyInFull
    Properties:
      AlarmName: aftercare-iot-policy-queue-age
      AlarmDescription: A message has waited for over 30 minutes. Run aftercare doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [IotPolicyQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800 # above the longest delay plus one retry
      TreatMissingData: notBreaching
      AlarmActions: [{Ref: Topic}]

  IotPolicyMissedSweepAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasIotPolicyInFull
    Properties:
      AlarmName: aftercare-iot-policy-missed-sweep
      AlarmDescription: No sweep has finished lately. Run aftercare doctor.
      Namespace: Aftercare
      MetricName: Sweeps
      Dimensions: [{Name: kind, Value: iot-policy}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: {Ref: MissedSweepHours}
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [{Ref: Topic}]

  # ---- ssm-document ----

  SsmDocumentDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasSsmDocument
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-ssm-document-dead-letters
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: {"Fn::If": [HasKey, false, true]}
      KmsMasterKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  SsmDocumentQueue:
    Type: AWS::SQS::Queue
    Condition: HasSsmDocument
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-ssm-document
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 180 # Lambda's advice of six timeouts is for throttling, which the mapping's cap rules out
      SqsManagedSseEnabled: {"Fn::If": [HasKey, false, true]} # EventBridge cannot write under alias/aws/sqs
      KmsMasterKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [SsmDocumentDeadLetters, Arn]}
        maxReceiveCount: 5

  SsmDocumentQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasSsmDocument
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
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-ssm-document
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-ssm-document-sweep
          # Whoever can send here can use the role, and without this any identity policy could allow it.
          - Effect: Deny
            Principal: "*"
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [SsmDocumentQueue, Arn]}
            Condition:
              ArnNotEquals:
                aws:PrincipalArn: {"Fn::GetAtt": [SsmDocumentRole, Arn]}
                aws:SourceArn:
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-ssm-document
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-ssm-document-sweep
              StringNotEquals:
                aws:CalledViaLast: sqs.amazonaws.com # a redrive of dead letters

  SsmDocumentRule:
    Type: AWS::Events::Rule
    Condition: HasSsmDocument
    DependsOn: SsmDocumentQueuePolicy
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
    Condition: HasSsmDocument
    DependsOn: SsmDocumentQueuePolicy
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
    Condition: HasSsmDocument
    Properties:
      EventSourceArn: {"Fn::GetAtt": [SsmDocumentQueue, Arn]}
      FunctionName: {Ref: SsmDocumentFunction}
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # Not reserved concurrency, which fails the stack where the account's quota is 10.
      ScalingConfig: {MaximumConcurrency: 2}

  SsmDocumentLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasSsmDocument
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: /aws/lambda/aftercare-ssm-document
      RetentionInDays: {Ref: LogRetentionDays}
      KmsKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  SsmDocumentFunction:
    Type: AWS::Lambda::Function
    Condition: HasSsmDocument
    Properties:
      FunctionName: aftercare-ssm-document
      Description: Makes an SSM document's new version its default.
      Runtime: provided.al2023
      Handler: bootstrap
      Architectures: [{Ref: Architecture}]
      MemorySize: 512
      Timeout: 120
      RecursiveLoop: {"Fn::If": [AllowsLoop, Allow, {Ref: "AWS::NoValue"}]} # it waits by sending itself delayed messages
      Role: {"Fn::GetAtt": [SsmDocumentRole, Arn]}
      Code:
        # CloudFormation cannot replace text. So "/{region}" is appended, the first {region} is
        # replaced, and what follows the slash is dropped.
        S3Bucket:
          Fn::Select:
            - 0
            - Fn::Split:
                - /
                - Fn::Join:
                    - ""
                    - - {"Fn::Select": [0, {"Fn::Split": ["{region}", {"Fn::Sub": "${CodeBucket}/{region}"}]}]}
                      - {Ref: "AWS::Region"}
                      - {"Fn::Select": [1, {"Fn::Split": ["{region}", {"Fn::Sub": "${CodeBucket}/{region}"}]}]}
        S3Key: {"Fn::Sub": "${CodePrefix}aftercare-ssm-document.zip"}
      Environment:
        Variables:
          AFTERCARE_TABLE: {"Fn::If": [MakesTable, {Ref: Ledger}, {Ref: TableName}]}
          AFTERCARE_QUEUE_URL: {Ref: SsmDocumentQueue}
          AFTERCARE_EVENT_BUS: {Ref: EventBusName}
          AFTERCARE_DRY_RUN: {Ref: DryRun}
          AFTERCARE_SETTLE_SECONDS: {Ref: SettleSeconds}
          AFTERCARE_MISSED_SWEEP_HOURS: {"Fn::Sub": "${MissedSweepHours}"}
          AFTERCARE_KINDS:
            Fn::Join:
              - ","
              - - {"Fn::If": [HasIotPolicy, iot-policy, ""]}
                - ssm-document
                - {"Fn::If": [HasRestApi, rest-api, ""]}
                - {"Fn::If": [HasS3Replication, s3-replication, ""]}
                - {"Fn::If": [HasLambdaAlias, lambda-alias, ""]}
                - {"Fn::If": [HasS3Notification, s3-notification, ""]}
          AFTERCARE_MONITORING: {Ref: Monitoring}
          AFTERCARE_INSTALLED_BY: {Ref: InstalledBy}
          AFTERCARE_STACK: {Ref: "AWS::StackName"}
          AFTERCARE_SSM_DOCUMENT_REPAIR: {Ref: SsmDocumentRepair}
          AFTERCARE_SSM_DOCUMENT_IGNORE: {Ref: SsmDocumentIgnore}

  SsmDocumentRole:
    Type: AWS::IAM::Role
    Condition: HasSsmDocument
    Properties:
      PermissionsBoundary: {"Fn::If": [HasBoundary, {Ref: PermissionsBoundary}, {Ref: "AWS::NoValue"}]}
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
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${TableName}
              - Sid: Outcomes
                Effect: Allow
                Action: ["events:PutEvents"]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${EventBusName}
                Condition:
                  ForAllValues:StringEquals: {"events:source": aftercare}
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
        - Fn::If:
            - HasKey
            - PolicyName: key
              PolicyDocument:
                Version: "2012-10-17"
                Statement:
                  - Sid: Key
                    Effect: Allow
                    Action: ["kms:Decrypt", "kms:GenerateDataKey"]
                    Resource: {Ref: KmsKeyArn}
                    Condition:
                      StringLike: {"kms:ViaService": ["sqs.*", "dynamodb.*"]}
            - {Ref: "AWS::NoValue"}

  SsmDocumentDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasSsmDocument
    Properties:
      AlarmName: aftercare-ssm-document-dead-letters
      AlarmDescription: A message failed five times. Run aftercare doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [SsmDocumentDeadLetters, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [{Ref: Topic}]

  SsmDocumentErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasSsmDocumentInFull
    Properties:
      AlarmName: aftercare-ssm-document-errors
      AlarmDescription: An invocation failed. Read the log group /aws/lambda/aftercare-ssm-document.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {Ref: SsmDocumentFunction}}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{Ref: Topic}]

  SsmDocumentQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasSsmDocumentInFull
    Properties:
      AlarmName: aftercare-ssm-document-queue-age
      AlarmDescription: A message has waited for over 30 minutes. Run aftercare doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [SsmDocumentQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800 # above the longest delay plus one retry
      TreatMissingData: notBreaching
      AlarmActions: [{Ref: Topic}]

  SsmDocumentMissedSweepAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasSsmDocumentInFull
    Properties:
      AlarmName: aftercare-ssm-document-missed-sweep
      AlarmDescription: No sweep has finished lately. Run aftercare doctor.
      Namespace: Aftercare
      MetricName: Sweeps
      Dimensions: [{Name: kind, Value: ssm-document}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: {Ref: MissedSweepHours}
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [{Ref: Topic}]

  # ---- rest-api ----

  RestApiDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasRestApi
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-rest-api-dead-letters
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: {"Fn::If": [HasKey, false, true]}
      KmsMasterKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  RestApiQueue:
    Type: AWS::SQS::Queue
    Condition: HasRestApi
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-rest-api
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 180 # Lambda's advice of six timeouts is for throttling, which the mapping's cap rules out
      SqsManagedSseEnabled: {"Fn::If": [HasKey, false, true]} # EventBridge cannot write under alias/aws/sqs
      KmsMasterKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [RestApiDeadLetters, Arn]}
        maxReceiveCount: 5

  RestApiQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasRestApi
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
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-rest-api
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-rest-api-sweep
          # Whoever can send here can use the role, and without this any identity policy could allow it.
          - Effect: Deny
            Principal: "*"
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [RestApiQueue, Arn]}
            Condition:
              ArnNotEquals:
                aws:PrincipalArn: {"Fn::GetAtt": [RestApiRole, Arn]}
                aws:SourceArn:
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-rest-api
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-rest-api-sweep
              StringNotEquals:
                aws:CalledViaLast: sqs.amazonaws.com # a redrive of dead letters

  RestApiRule:
    Type: AWS::Events::Rule
    Condition: HasRestApi
    DependsOn: RestApiQueuePolicy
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
            - DeleteStage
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
    Condition: HasRestApi
    DependsOn: RestApiQueuePolicy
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
    Condition: HasRestApi
    Properties:
      EventSourceArn: {"Fn::GetAtt": [RestApiQueue, Arn]}
      FunctionName: {Ref: RestApiFunction}
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # Not reserved concurrency, which fails the stack where the account's quota is 10.
      ScalingConfig: {MaximumConcurrency: 2}

  RestApiLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasRestApi
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: /aws/lambda/aftercare-rest-api
      RetentionInDays: {Ref: LogRetentionDays}
      KmsKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  RestApiFunction:
    Type: AWS::Lambda::Function
    Condition: HasRestApi
    Properties:
      FunctionName: aftercare-rest-api
      Description: Restores a reverted resource policy, and redeploys stages that a change left behind.
      Runtime: provided.al2023
      Handler: bootstrap
      Architectures: [{Ref: Architecture}]
      MemorySize: 512
      Timeout: 120
      RecursiveLoop: {"Fn::If": [AllowsLoop, Allow, {Ref: "AWS::NoValue"}]} # it waits by sending itself delayed messages
      Role: {"Fn::GetAtt": [RestApiRole, Arn]}
      Code:
        # CloudFormation cannot replace text. So "/{region}" is appended, the first {region} is
        # replaced, and what follows the slash is dropped.
        S3Bucket:
          Fn::Select:
            - 0
            - Fn::Split:
                - /
                - Fn::Join:
                    - ""
                    - - {"Fn::Select": [0, {"Fn::Split": ["{region}", {"Fn::Sub": "${CodeBucket}/{region}"}]}]}
                      - {Ref: "AWS::Region"}
                      - {"Fn::Select": [1, {"Fn::Split": ["{region}", {"Fn::Sub": "${CodeBucket}/{region}"}]}]}
        S3Key: {"Fn::Sub": "${CodePrefix}aftercare-rest-api.zip"}
      Environment:
        Variables:
          AFTERCARE_TABLE: {"Fn::If": [MakesTable, {Ref: Ledger}, {Ref: TableName}]}
          AFTERCARE_QUEUE_URL: {Ref: RestApiQueue}
          AFTERCARE_EVENT_BUS: {Ref: EventBusName}
          AFTERCARE_DRY_RUN: {Ref: DryRun}
          AFTERCARE_SETTLE_SECONDS: {Ref: SettleSeconds}
          AFTERCARE_MISSED_SWEEP_HOURS: {"Fn::Sub": "${MissedSweepHours}"}
          AFTERCARE_KINDS:
            Fn::Join:
              - ","
              - - {"Fn::If": [HasIotPolicy, iot-policy, ""]}
                - {"Fn::If": [HasSsmDocument, ssm-document, ""]}
                - rest-api
                - {"Fn::If": [HasS3Replication, s3-replication, ""]}
                - {"Fn::If": [HasLambdaAlias, lambda-alias, ""]}
                - {"Fn::If": [HasS3Notification, s3-notification, ""]}
          AFTERCARE_MONITORING: {Ref: Monitoring}
          AFTERCARE_INSTALLED_BY: {Ref: InstalledBy}
          AFTERCARE_STACK: {Ref: "AWS::StackName"}
          AFTERCARE_REST_API_REPAIR: {Ref: RestApiRepair}
          AFTERCARE_REST_API_IGNORE: {Ref: RestApiIgnore}

  RestApiRole:
    Type: AWS::IAM::Role
    Condition: HasRestApi
    Properties:
      PermissionsBoundary: {"Fn::If": [HasBoundary, {Ref: PermissionsBoundary}, {Ref: "AWS::NoValue"}]}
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
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${TableName}
              - Sid: Outcomes
                Effect: Allow
                Action: ["events:PutEvents"]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${EventBusName}
                Condition:
                  ForAllValues:StringEquals: {"events:source": aftercare}
              - Sid: Observe
                Effect: Allow
                Action:
                  - apigateway:GET
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:apigateway:${AWS::Region}::/restapis
                  - Fn::Sub: arn:${AWS::Partition}:apigateway:${AWS::Region}::/restapis/*
              - Sid: ObserveStacks
                Effect: Allow
                Action:
                  - cloudformation:DescribeStacks
                  - cloudformation:DescribeStackEvents
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*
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
              - Sid: RestorePolicy
                Effect: Allow
                Action:
                  - apigateway:PATCH
                  - apigateway:UpdateRestApiPolicy
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:apigateway:${AWS::Region}::/restapis/??????????
        - Fn::If:
            - HasKey
            - PolicyName: key
              PolicyDocument:
                Version: "2012-10-17"
                Statement:
                  - Sid: Key
                    Effect: Allow
                    Action: ["kms:Decrypt", "kms:GenerateDataKey"]
                    Resource: {Ref: KmsKeyArn}
                    Condition:
                      StringLike: {"kms:ViaService": ["sqs.*", "dynamodb.*"]}
            - {Ref: "AWS::NoValue"}

  RestApiDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRestApi
    Properties:
      AlarmName: aftercare-rest-api-dead-letters
      AlarmDescription: A message failed five times. Run aftercare doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [RestApiDeadLetters, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [{Ref: Topic}]

  RestApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRestApiInFull
    Properties:
      AlarmName: aftercare-rest-api-errors
      AlarmDescription: An invocation failed. Read the log group /aws/lambda/aftercare-rest-api.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {Ref: RestApiFunction}}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{Ref: Topic}]

  RestApiQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRestApiInFull
    Properties:
      AlarmName: aftercare-rest-api-queue-age
      AlarmDescription: A message has waited for over 30 minutes. Run aftercare doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [RestApiQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800 # above the longest delay plus one retry
      TreatMissingData: notBreaching
      AlarmActions: [{Ref: Topic}]

  RestApiMissedSweepAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRestApiInFull
    Properties:
      AlarmName: aftercare-rest-api-missed-sweep
      AlarmDescription: No sweep has finished lately. Run aftercare doctor.
      Namespace: Aftercare
      MetricName: Sweeps
      Dimensions: [{Name: kind, Value: rest-api}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: {Ref: MissedSweepHours}
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [{Ref: Topic}]

  # ---- s3-replication ----

  S3ReplicationDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasS3Replication
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-s3-replication-dead-letters
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: {"Fn::If": [HasKey, false, true]}
      KmsMasterKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  S3ReplicationQueue:
    Type: AWS::SQS::Queue
    Condition: HasS3Replication
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-s3-replication
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 180 # Lambda's advice of six timeouts is for throttling, which the mapping's cap rules out
      SqsManagedSseEnabled: {"Fn::If": [HasKey, false, true]} # EventBridge cannot write under alias/aws/sqs
      KmsMasterKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [S3ReplicationDeadLetters, Arn]}
        maxReceiveCount: 5

  S3ReplicationQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasS3Replication
    Properties:
      Queues: [{Ref: S3ReplicationQueue}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [S3ReplicationQueue, Arn]}
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-s3-replication
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-s3-replication-sweep
          # Whoever can send here can use the role, and without this any identity policy could allow it.
          - Effect: Deny
            Principal: "*"
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [S3ReplicationQueue, Arn]}
            Condition:
              ArnNotEquals:
                aws:PrincipalArn: {"Fn::GetAtt": [S3ReplicationRole, Arn]}
                aws:SourceArn:
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-s3-replication
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-s3-replication-sweep
              StringNotEquals:
                aws:CalledViaLast: sqs.amazonaws.com # a redrive of dead letters

  S3ReplicationRule:
    Type: AWS::Events::Rule
    Condition: HasS3Replication
    DependsOn: S3ReplicationQueuePolicy
    Properties:
      Name: aftercare-s3-replication
      Description: The calls that aftercare-s3-replication watches, failed ones included.
      EventPattern:
        account: [{Ref: "AWS::AccountId"}]
        source: [aws.s3]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventSource: [s3.amazonaws.com]
          eventName:
            - PutBucketReplication
            - DeleteBucketReplication
            - CreateBucket
            - DeleteBucket
      Targets:
        - Id: queue
          Arn: {"Fn::GetAtt": [S3ReplicationQueue, Arn]}

  S3ReplicationSweepRule:
    Type: AWS::Events::Rule
    Condition: HasS3Replication
    DependsOn: S3ReplicationQueuePolicy
    Properties:
      Name: aftercare-s3-replication-sweep
      Description: Has aftercare-s3-replication check every resource.
      ScheduleExpression: {Ref: SweepSchedule}
      Targets:
        - Id: queue
          Arn: {"Fn::GetAtt": [S3ReplicationQueue, Arn]}
          Input: '{"action":"sweep"}'

  S3ReplicationMapping:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasS3Replication
    Properties:
      EventSourceArn: {"Fn::GetAtt": [S3ReplicationQueue, Arn]}
      FunctionName: {Ref: S3ReplicationFunction}
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # Not reserved concurrency, which fails the stack where the account's quota is 10.
      ScalingConfig: {MaximumConcurrency: 2}

  S3ReplicationLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasS3Replication
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: /aws/lambda/aftercare-s3-replication
      RetentionInDays: {Ref: LogRetentionDays}
      KmsKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  S3ReplicationFunction:
    Type: AWS::Lambda::Function
    Condition: HasS3Replication
    Properties:
      FunctionName: aftercare-s3-replication
      Description: Restores S3 replication that a deployment wiped.
      Runtime: provided.al2023
      Handler: bootstrap
      Architectures: [{Ref: Architecture}]
      MemorySize: 512
      Timeout: 120
      RecursiveLoop: {"Fn::If": [AllowsLoop, Allow, {Ref: "AWS::NoValue"}]} # it waits by sending itself delayed messages
      Role: {"Fn::GetAtt": [S3ReplicationRole, Arn]}
      Code:
        # CloudFormation cannot replace text. So "/{region}" is appended, the first {region} is
        # replaced, and what follows the slash is dropped.
        S3Bucket:
          Fn::Select:
            - 0
            - Fn::Split:
                - /
                - Fn::Join:
                    - ""
                    - - {"Fn::Select": [0, {"Fn::Split": ["{region}", {"Fn::Sub": "${CodeBucket}/{region}"}]}]}
                      - {Ref: "AWS::Region"}
                      - {"Fn::Select": [1, {"Fn::Split": ["{region}", {"Fn::Sub": "${CodeBucket}/{region}"}]}]}
        S3Key: {"Fn::Sub": "${CodePrefix}aftercare-s3-replication.zip"}
      Environment:
        Variables:
          AFTERCARE_TABLE: {"Fn::If": [MakesTable, {Ref: Ledger}, {Ref: TableName}]}
          AFTERCARE_QUEUE_URL: {Ref: S3ReplicationQueue}
          AFTERCARE_EVENT_BUS: {Ref: EventBusName}
          AFTERCARE_DRY_RUN: {Ref: DryRun}
          AFTERCARE_SETTLE_SECONDS: {Ref: SettleSeconds}
          AFTERCARE_MISSED_SWEEP_HOURS: {"Fn::Sub": "${MissedSweepHours}"}
          AFTERCARE_KINDS:
            Fn::Join:
              - ","
              - - {"Fn::If": [HasIotPolicy, iot-policy, ""]}
                - {"Fn::If": [HasSsmDocument, ssm-document, ""]}
                - {"Fn::If": [HasRestApi, rest-api, ""]}
                - s3-replication
                - {"Fn::If": [HasLambdaAlias, lambda-alias, ""]}
                - {"Fn::If": [HasS3Notification, s3-notification, ""]}
          AFTERCARE_MONITORING: {Ref: Monitoring}
          AFTERCARE_INSTALLED_BY: {Ref: InstalledBy}
          AFTERCARE_STACK: {Ref: "AWS::StackName"}
          AFTERCARE_S3_REPLICATION_REPAIR: {Ref: S3ReplicationRepair}
          AFTERCARE_S3_REPLICATION_IGNORE: {Ref: S3ReplicationIgnore}
          AFTERCARE_S3_REPLICATION_ROLES: {"Fn::Join": [",", {Ref: ReplicationRoles}]}

  S3ReplicationRole:
    Type: AWS::IAM::Role
    Condition: HasS3Replication
    Properties:
      PermissionsBoundary: {"Fn::If": [HasBoundary, {Ref: PermissionsBoundary}, {Ref: "AWS::NoValue"}]}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: aftercare-s3-replication
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Logs
                Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: {"Fn::GetAtt": [S3ReplicationLogs, Arn]}
              - Sid: Mapping
                Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
                Resource: {"Fn::GetAtt": [S3ReplicationQueue, Arn]}
              - Sid: Resume
                Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {"Fn::GetAtt": [S3ReplicationQueue, Arn]}
              - Sid: Ledger
                Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${TableName}
              - Sid: Outcomes
                Effect: Allow
                Action: ["events:PutEvents"]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${EventBusName}
                Condition:
                  ForAllValues:StringEquals: {"events:source": aftercare}
              - Sid: List
                Effect: Allow
                Action:
                  - s3:ListAllMyBuckets
                Resource: "*"
              - Sid: Observe
                Effect: Allow
                Action:
                  - s3:GetReplicationConfiguration
                  - s3:GetBucketTagging
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:s3:::*
                Condition:
                  StringEquals: {"s3:ResourceAccount": {Ref: "AWS::AccountId"}}
        - Fn::If:
            - HasReplicationRoles
            - PolicyName: restore
              PolicyDocument:
                Version: "2012-10-17"
                Statement:
                  - Sid: Restore
                    Effect: Allow
                    Action:
                      - s3:PutReplicationConfiguration
                    Resource:
                      - Fn::Sub: arn:${AWS::Partition}:s3:::*
                    Condition:
                      StringEquals: {"s3:ResourceAccount": {Ref: "AWS::AccountId"}}
                  - Sid: PassRole
                    Effect: Allow
                    Action:
                      - iam:PassRole
                    Resource: {Ref: ReplicationRoles}
                    Condition:
                      StringEquals: {"iam:PassedToService": s3.amazonaws.com}
            - {Ref: "AWS::NoValue"}
        - Fn::If:
            - HasKey
            - PolicyName: key
              PolicyDocument:
                Version: "2012-10-17"
                Statement:
                  - Sid: Key
                    Effect: Allow
                    Action: ["kms:Decrypt", "kms:GenerateDataKey"]
                    Resource: {Ref: KmsKeyArn}
                    Condition:
                      StringLike: {"kms:ViaService": ["sqs.*", "dynamodb.*"]}
            - {Ref: "AWS::NoValue"}

  S3ReplicationDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasS3Replication
    Properties:
      AlarmName: aftercare-s3-replication-dead-letters
      AlarmDescription: A message failed five times. Run aftercare doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [S3ReplicationDeadLetters, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [{Ref: Topic}]

  S3ReplicationErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasS3ReplicationInFull
    Properties:
      AlarmName: aftercare-s3-replication-errors
      AlarmDescription: An invocation failed. Read the log group /aws/lambda/aftercare-s3-replication.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {Ref: S3ReplicationFunction}}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{Ref: Topic}]

  S3ReplicationQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasS3ReplicationInFull
    Properties:
      AlarmName: aftercare-s3-replication-queue-age
      AlarmDescription: A message has waited for over 30 minutes. Run aftercare doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [S3ReplicationQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800 # above the longest delay plus one retry
      TreatMissingData: notBreaching
      AlarmActions: [{Ref: Topic}]

  S3ReplicationMissedSweepAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasS3ReplicationInFull
    Properties:
      AlarmName: aftercare-s3-replication-missed-sweep
      AlarmDescription: No sweep has finished lately. Run aftercare doctor.
      Namespace: Aftercare
      MetricName: Sweeps
      Dimensions: [{Name: kind, Value: s3-replication}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: {Ref: MissedSweepHours}
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [{Ref: Topic}]

  # ---- lambda-alias ----

  LambdaAliasDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasLambdaAlias
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-lambda-alias-dead-letters
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: {"Fn::If": [HasKey, false, true]}
      KmsMasterKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  LambdaAliasQueue:
    Type: AWS::SQS::Queue
    Condition: HasLambdaAlias
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-lambda-alias
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 180 # Lambda's advice of six timeouts is for throttling, which the mapping's cap rules out
      SqsManagedSseEnabled: {"Fn::If": [HasKey, false, true]} # EventBridge cannot write under alias/aws/sqs
      KmsMasterKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [LambdaAliasDeadLetters, Arn]}
        maxReceiveCount: 5

  LambdaAliasQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasLambdaAlias
    Properties:
      Queues: [{Ref: LambdaAliasQueue}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [LambdaAliasQueue, Arn]}
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-lambda-alias
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-lambda-alias-sweep
          # Whoever can send here can use the role, and without this any identity policy could allow it.
          - Effect: Deny
            Principal: "*"
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [LambdaAliasQueue, Arn]}
            Condition:
              ArnNotEquals:
                aws:PrincipalArn: {"Fn::GetAtt": [LambdaAliasRole, Arn]}
                aws:SourceArn:
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-lambda-alias
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-lambda-alias-sweep
              StringNotEquals:
                aws:CalledViaLast: sqs.amazonaws.com # a redrive of dead letters

  LambdaAliasRule:
    Type: AWS::Events::Rule
    Condition: HasLambdaAlias
    DependsOn: LambdaAliasQueuePolicy
    Properties:
      Name: aftercare-lambda-alias
      Description: The calls that aftercare-lambda-alias watches, failed ones included.
      EventPattern:
        account: [{Ref: "AWS::AccountId"}]
        source: [aws.lambda]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventSource: [lambda.amazonaws.com]
          eventName:
            - CreateFunction20150331
            - CreateFunction
            - DeleteFunction20150331
            - DeleteFunction
            - UpdateFunctionCode20150331v2
            - UpdateFunctionCode
            - UpdateFunctionConfiguration20150331v2
            - UpdateFunctionConfiguration
            - PublishVersion20150331
            - PublishVersion
            - CreateAlias20150331
            - CreateAlias
            - UpdateAlias20150331
            - UpdateAlias
            - DeleteAlias20150331
            - DeleteAlias
      Targets:
        - Id: queue
          Arn: {"Fn::GetAtt": [LambdaAliasQueue, Arn]}

  LambdaAliasSweepRule:
    Type: AWS::Events::Rule
    Condition: HasLambdaAlias
    DependsOn: LambdaAliasQueuePolicy
    Properties:
      Name: aftercare-lambda-alias-sweep
      Description: Has aftercare-lambda-alias check every resource.
      ScheduleExpression: {Ref: SweepSchedule}
      Targets:
        - Id: queue
          Arn: {"Fn::GetAtt": [LambdaAliasQueue, Arn]}
          Input: '{"action":"sweep"}'

  LambdaAliasMapping:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasLambdaAlias
    Properties:
      EventSourceArn: {"Fn::GetAtt": [LambdaAliasQueue, Arn]}
      FunctionName: {Ref: LambdaAliasFunction}
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # Not reserved concurrency, which fails the stack where the account's quota is 10.
      ScalingConfig: {MaximumConcurrency: 2}

  LambdaAliasLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasLambdaAlias
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: /aws/lambda/aftercare-lambda-alias
      RetentionInDays: {Ref: LogRetentionDays}
      KmsKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  LambdaAliasFunction:
    Type: AWS::Lambda::Function
    Condition: HasLambdaAlias
    Properties:
      FunctionName: aftercare-lambda-alias
      Description: Publishes a function's changes, and moves the aliases that they left behind.
      Runtime: provided.al2023
      Handler: bootstrap
      Architectures: [{Ref: Architecture}]
      MemorySize: 512
      Timeout: 120
      RecursiveLoop: {"Fn::If": [AllowsLoop, Allow, {Ref: "AWS::NoValue"}]} # it waits by sending itself delayed messages
      Role: {"Fn::GetAtt": [LambdaAliasRole, Arn]}
      Code:
        # CloudFormation cannot replace text. So "/{region}" is appended, the first {region} is
        # replaced, and what follows the slash is dropped.
        S3Bucket:
          Fn::Select:
            - 0
            - Fn::Split:
                - /
                - Fn::Join:
                    - ""
                    - - {"Fn::Select": [0, {"Fn::Split": ["{region}", {"Fn::Sub": "${CodeBucket}/{region}"}]}]}
                      - {Ref: "AWS::Region"}
                      - {"Fn::Select": [1, {"Fn::Split": ["{region}", {"Fn::Sub": "${CodeBucket}/{region}"}]}]}
        S3Key: {"Fn::Sub": "${CodePrefix}aftercare-lambda-alias.zip"}
      Environment:
        Variables:
          AFTERCARE_TABLE: {"Fn::If": [MakesTable, {Ref: Ledger}, {Ref: TableName}]}
          AFTERCARE_QUEUE_URL: {Ref: LambdaAliasQueue}
          AFTERCARE_EVENT_BUS: {Ref: EventBusName}
          AFTERCARE_DRY_RUN: {Ref: DryRun}
          AFTERCARE_SETTLE_SECONDS: {Ref: SettleSeconds}
          AFTERCARE_MISSED_SWEEP_HOURS: {"Fn::Sub": "${MissedSweepHours}"}
          AFTERCARE_KINDS:
            Fn::Join:
              - ","
              - - {"Fn::If": [HasIotPolicy, iot-policy, ""]}
                - {"Fn::If": [HasSsmDocument, ssm-document, ""]}
                - {"Fn::If": [HasRestApi, rest-api, ""]}
                - {"Fn::If": [HasS3Replication, s3-replication, ""]}
                - lambda-alias
                - {"Fn::If": [HasS3Notification, s3-notification, ""]}
          AFTERCARE_MONITORING: {Ref: Monitoring}
          AFTERCARE_INSTALLED_BY: {Ref: InstalledBy}
          AFTERCARE_STACK: {Ref: "AWS::StackName"}
          AFTERCARE_LAMBDA_ALIAS_REPAIR: {Ref: LambdaAliasRepair}
          AFTERCARE_LAMBDA_ALIAS_IGNORE: {Ref: LambdaAliasIgnore}

  LambdaAliasRole:
    Type: AWS::IAM::Role
    Condition: HasLambdaAlias
    Properties:
      PermissionsBoundary: {"Fn::If": [HasBoundary, {Ref: PermissionsBoundary}, {Ref: "AWS::NoValue"}]}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: aftercare-lambda-alias
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Logs
                Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: {"Fn::GetAtt": [LambdaAliasLogs, Arn]}
              - Sid: Mapping
                Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
                Resource: {"Fn::GetAtt": [LambdaAliasQueue, Arn]}
              - Sid: Resume
                Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {"Fn::GetAtt": [LambdaAliasQueue, Arn]}
              - Sid: Ledger
                Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${TableName}
              - Sid: Outcomes
                Effect: Allow
                Action: ["events:PutEvents"]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${EventBusName}
                Condition:
                  ForAllValues:StringEquals: {"events:source": aftercare}
              - Sid: List
                Effect: Allow
                Action:
                  - lambda:ListFunctions
                Resource: "*"
              - Sid: Observe
                Effect: Allow
                Action:
                  - lambda:ListAliases
                  - lambda:ListTags
                  - lambda:GetFunctionConfiguration
                  - lambda:ListVersionsByFunction
                  - lambda:ListProvisionedConcurrencyConfigs
                  - lambda:GetRuntimeManagementConfig
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:*
              - Sid: ObserveStacks
                Effect: Allow
                Action:
                  - cloudformation:DescribeStacks
                  - cloudformation:DescribeStackEvents
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*
              - Sid: Repair
                Effect: Allow
                Action:
                  - lambda:PublishVersion
                  - lambda:UpdateAlias
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:*
        - Fn::If:
            - HasKey
            - PolicyName: key
              PolicyDocument:
                Version: "2012-10-17"
                Statement:
                  - Sid: Key
                    Effect: Allow
                    Action: ["kms:Decrypt", "kms:GenerateDataKey"]
                    Resource: {Ref: KmsKeyArn}
                    Condition:
                      StringLike: {"kms:ViaService": ["sqs.*", "dynamodb.*"]}
            - {Ref: "AWS::NoValue"}

  LambdaAliasDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasLambdaAlias
    Properties:
      AlarmName: aftercare-lambda-alias-dead-letters
      AlarmDescription: A message failed five times. Run aftercare doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [LambdaAliasDeadLetters, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [{Ref: Topic}]

  LambdaAliasErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasLambdaAliasInFull
    Properties:
      AlarmName: aftercare-lambda-alias-errors
      AlarmDescription: An invocation failed. Read the log group /aws/lambda/aftercare-lambda-alias.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {Ref: LambdaAliasFunction}}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{Ref: Topic}]

  LambdaAliasQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasLambdaAliasInFull
    Properties:
      AlarmName: aftercare-lambda-alias-queue-age
      AlarmDescription: A message has waited for over 30 minutes. Run aftercare doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [LambdaAliasQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800 # above the longest delay plus one retry
      TreatMissingData: notBreaching
      AlarmActions: [{Ref: Topic}]

  LambdaAliasMissedSweepAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasLambdaAliasInFull
    Properties:
      AlarmName: aftercare-lambda-alias-missed-sweep
      AlarmDescription: No sweep has finished lately. Run aftercare doctor.
      Namespace: Aftercare
      MetricName: Sweeps
      Dimensions: [{Name: kind, Value: lambda-alias}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: {Ref: MissedSweepHours}
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [{Ref: Topic}]

  # ---- s3-notification ----

  S3NotificationDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasS3Notification
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-s3-notification-dead-letters
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: {"Fn::If": [HasKey, false, true]}
      KmsMasterKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  S3NotificationQueue:
    Type: AWS::SQS::Queue
    Condition: HasS3Notification
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: aftercare-s3-notification
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 180 # Lambda's advice of six timeouts is for throttling, which the mapping's cap rules out
      SqsManagedSseEnabled: {"Fn::If": [HasKey, false, true]} # EventBridge cannot write under alias/aws/sqs
      KmsMasterKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [S3NotificationDeadLetters, Arn]}
        maxReceiveCount: 5

  S3NotificationQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasS3Notification
    Properties:
      Queues: [{Ref: S3NotificationQueue}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [S3NotificationQueue, Arn]}
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-s3-notification
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-s3-notification-sweep
          # Whoever can send here can use the role, and without this any identity policy could allow it.
          - Effect: Deny
            Principal: "*"
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [S3NotificationQueue, Arn]}
            Condition:
              ArnNotEquals:
                aws:PrincipalArn: {"Fn::GetAtt": [S3NotificationRole, Arn]}
                aws:SourceArn:
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-s3-notification
                  - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/aftercare-s3-notification-sweep
              StringNotEquals:
                aws:CalledViaLast: sqs.amazonaws.com # a redrive of dead letters

  S3NotificationRule:
    Type: AWS::Events::Rule
    Condition: HasS3Notification
    DependsOn: S3NotificationQueuePolicy
    Properties:
      Name: aftercare-s3-notification
      Description: The calls that aftercare-s3-notification watches, failed ones included.
      EventPattern:
        account: [{Ref: "AWS::AccountId"}]
        source: [aws.s3]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventSource: [s3.amazonaws.com]
          eventName:
            - PutBucketNotification
            - PutBucketNotificationConfiguration
            - CreateBucket
            - DeleteBucket
      Targets:
        - Id: queue
          Arn: {"Fn::GetAtt": [S3NotificationQueue, Arn]}

  S3NotificationSweepRule:
    Type: AWS::Events::Rule
    Condition: HasS3Notification
    DependsOn: S3NotificationQueuePolicy
    Properties:
      Name: aftercare-s3-notification-sweep
      Description: Has aftercare-s3-notification check every resource.
      ScheduleExpression: {Ref: SweepSchedule}
      Targets:
        - Id: queue
          Arn: {"Fn::GetAtt": [S3NotificationQueue, Arn]}
          Input: '{"action":"sweep"}'

  S3NotificationMapping:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasS3Notification
    Properties:
      EventSourceArn: {"Fn::GetAtt": [S3NotificationQueue, Arn]}
      FunctionName: {Ref: S3NotificationFunction}
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # Not reserved concurrency, which fails the stack where the account's quota is 10.
      ScalingConfig: {MaximumConcurrency: 2}

  S3NotificationLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasS3Notification
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: /aws/lambda/aftercare-s3-notification
      RetentionInDays: {Ref: LogRetentionDays}
      KmsKeyId: {"Fn::If": [HasKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  S3NotificationFunction:
    Type: AWS::Lambda::Function
    Condition: HasS3Notification
    Properties:
      FunctionName: aftercare-s3-notification
      Description: Reports the notifications that a second owner drops from a bucket, and puts them back.
      Runtime: provided.al2023
      Handler: bootstrap
      Architectures: [{Ref: Architecture}]
      MemorySize: 512
      Timeout: 120
      RecursiveLoop: {"Fn::If": [AllowsLoop, Allow, {Ref: "AWS::NoValue"}]} # it waits by sending itself delayed messages
      Role: {"Fn::GetAtt": [S3NotificationRole, Arn]}
      Code:
        # CloudFormation cannot replace text. So "/{region}" is appended, the first {region} is
        # replaced, and what follows the slash is dropped.
        S3Bucket:
          Fn::Select:
            - 0
            - Fn::Split:
                - /
                - Fn::Join:
                    - ""
                    - - {"Fn::Select": [0, {"Fn::Split": ["{region}", {"Fn::Sub": "${CodeBucket}/{region}"}]}]}
                      - {Ref: "AWS::Region"}
                      - {"Fn::Select": [1, {"Fn::Split": ["{region}", {"Fn::Sub": "${CodeBucket}/{region}"}]}]}
        S3Key: {"Fn::Sub": "${CodePrefix}aftercare-s3-notification.zip"}
      Environment:
        Variables:
          AFTERCARE_TABLE: {"Fn::If": [MakesTable, {Ref: Ledger}, {Ref: TableName}]}
          AFTERCARE_QUEUE_URL: {Ref: S3NotificationQueue}
          AFTERCARE_EVENT_BUS: {Ref: EventBusName}
          AFTERCARE_DRY_RUN: {Ref: DryRun}
          AFTERCARE_SETTLE_SECONDS: {Ref: SettleSeconds}
          AFTERCARE_MISSED_SWEEP_HOURS: {"Fn::Sub": "${MissedSweepHours}"}
          AFTERCARE_KINDS:
            Fn::Join:
              - ","
              - - {"Fn::If": [HasIotPolicy, iot-policy, ""]}
                - {"Fn::If": [HasSsmDocument, ssm-document, ""]}
                - {"Fn::If": [HasRestApi, rest-api, ""]}
                - {"Fn::If": [HasS3Replication, s3-replication, ""]}
                - {"Fn::If": [HasLambdaAlias, lambda-alias, ""]}
                - s3-notification
          AFTERCARE_MONITORING: {Ref: Monitoring}
          AFTERCARE_INSTALLED_BY: {Ref: InstalledBy}
          AFTERCARE_STACK: {Ref: "AWS::StackName"}
          AFTERCARE_S3_NOTIFICATION_REPAIR: {Ref: S3NotificationRepair}
          AFTERCARE_S3_NOTIFICATION_IGNORE: {Ref: S3NotificationIgnore}

  S3NotificationRole:
    Type: AWS::IAM::Role
    Condition: HasS3Notification
    Properties:
      PermissionsBoundary: {"Fn::If": [HasBoundary, {Ref: PermissionsBoundary}, {Ref: "AWS::NoValue"}]}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: aftercare-s3-notification
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Logs
                Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: {"Fn::GetAtt": [S3NotificationLogs, Arn]}
              - Sid: Mapping
                Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
                Resource: {"Fn::GetAtt": [S3NotificationQueue, Arn]}
              - Sid: Resume
                Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {"Fn::GetAtt": [S3NotificationQueue, Arn]}
              - Sid: Ledger
                Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${TableName}
              - Sid: Outcomes
                Effect: Allow
                Action: ["events:PutEvents"]
                Resource:
                  Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${EventBusName}
                Condition:
                  ForAllValues:StringEquals: {"events:source": aftercare}
              - Sid: List
                Effect: Allow
                Action:
                  - s3:ListAllMyBuckets
                Resource: "*"
              - Sid: Observe
                Effect: Allow
                Action:
                  - s3:GetBucketNotification
                  - s3:GetBucketTagging
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:s3:::*
                Condition:
                  StringEquals: {"s3:ResourceAccount": {Ref: "AWS::AccountId"}}
              - Sid: Restore
                Effect: Allow
                Action:
                  - s3:PutBucketNotification
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:s3:::*
                Condition:
                  StringEquals: {"s3:ResourceAccount": {Ref: "AWS::AccountId"}}
        - Fn::If:
            - HasKey
            - PolicyName: key
              PolicyDocument:
                Version: "2012-10-17"
                Statement:
                  - Sid: Key
                    Effect: Allow
                    Action: ["kms:Decrypt", "kms:GenerateDataKey"]
                    Resource: {Ref: KmsKeyArn}
                    Condition:
                      StringLike: {"kms:ViaService": ["sqs.*", "dynamodb.*"]}
            - {Ref: "AWS::NoValue"}

  S3NotificationDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasS3Notification
    Properties:
      AlarmName: aftercare-s3-notification-dead-letters
      AlarmDescription: A message failed five times. Run aftercare doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [S3NotificationDeadLetters, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [{Ref: Topic}]

  S3NotificationErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasS3NotificationInFull
    Properties:
      AlarmName: aftercare-s3-notification-errors
      AlarmDescription: An invocation failed. Read the log group /aws/lambda/aftercare-s3-notification.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {Ref: S3NotificationFunction}}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{Ref: Topic}]

  S3NotificationQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasS3NotificationInFull
    Properties:
      AlarmName: aftercare-s3-notification-queue-age
      AlarmDescription: A message has waited for over 30 minutes. Run aftercare doctor.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [S3NotificationQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800 # above the longest delay plus one retry
      TreatMissingData: notBreaching
      AlarmActions: [{Ref: Topic}]

  S3NotificationMissedSweepAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasS3NotificationInFull
    Properties:
      AlarmName: aftercare-s3-notification-missed-sweep
      AlarmDescription: No sweep has finished lately. Run aftercare doctor.
      Namespace: Aftercare
      MetricName: Sweeps
      Dimensions: [{Name: kind, Value: s3-notification}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: {Ref: MissedSweepHours}
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [{Ref: Topic}]

Outputs:
  Table:
    Description: The ledger's table, for AFTERCARE_TABLE.
    Value: {Ref: TableName}
  Topic:
    Description: Subscribe to it for alarms, and for outcomes that need a person.
    Value: {Ref: Topic}
  Kinds:
    Description: The kinds that are installed here, between commas.
    Value:
      Fn::Join:
        - ","
        - - {"Fn::If": [HasIotPolicy, iot-policy, ""]}
          - {"Fn::If": [HasSsmDocument, ssm-document, ""]}
          - {"Fn::If": [HasRestApi, rest-api, ""]}
          - {"Fn::If": [HasS3Replication, s3-replication, ""]}
          - {"Fn::If": [HasLambdaAlias, lambda-alias, ""]}
          - {"Fn::If": [HasS3Notification, s3-notification, ""]}
  Dashboard:
    Condition: IsFull
    Description: The CloudWatch dashboard.
    Value: {Ref: Dashboard}
