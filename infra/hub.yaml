# Made by `cargo run -p aftercare-generate` from the kinds' manifests. Do not edit.
#
# Install it once, in any account of the organization. Give its BusArn to each stack as HubBusArn.
AWSTemplateFormatVersion: "2010-09-09"
Description: One bus and one topic for the Aftercare stacks of a whole organization.

Parameters:
  OrganizationId:
    Type: String
    AllowedPattern: o-[a-z0-9]{10,32}
    ConstraintDescription: must be an organization's id, such as o-a1b2c3d4e5
    Description: The organization whose accounts may send to the bus.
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

Conditions:
  HasEmail: {"Fn::Not": [{"Fn::Equals": [{Ref: NotificationEmail}, ""]}]}
  NotifiesOnInfo: {"Fn::Equals": [{Ref: NotifyOn}, info]}
  NotifiesOnWarning: {"Fn::Equals": [{Ref: NotifyOn}, warning]}
  IsForChat: {"Fn::Equals": [{Ref: NotificationFormat}, chat]}

Resources:
  Bus:
    Type: AWS::Events::EventBus
    Properties:
      Name: aftercare-hub

  BusPolicy:
    Type: AWS::Events::EventBusPolicy
    Properties:
      EventBusName: {Ref: Bus}
      StatementId: Organization
      Statement:
        Effect: Allow
        Principal: "*"
        Action: events:PutEvents
        Resource: {"Fn::GetAtt": [Bus, Arn]}
        Condition:
          StringEquals: {"aws:PrincipalOrgID": {Ref: OrganizationId}}

  Topic:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: aftercare-hub
      DisplayName: Aftercare

  TopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [{Ref: Topic}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # EventBridge supports no condition in a topic's policy.
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sns:Publish
            Resource: {Ref: Topic}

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
      Name: aftercare-hub-notify
      Description: Tells a person of the outcomes that need one.
      EventBusName: {Ref: Bus}
      EventPattern:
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

  # A stack that has stopped publishes no outcome, so only its alarms can tell.
  AlarmRule:
    Type: AWS::Events::Rule
    DependsOn: TopicPolicy
    Properties:
      Name: aftercare-hub-notify-alarms
      Description: Tells a person of a stack's alarm.
      EventBusName: {Ref: Bus}
      EventPattern:
        source: [aws.cloudwatch]
        detail-type: [CloudWatch Alarm State Change]
        detail:
          alarmName: [{prefix: aftercare-}]
          state:
            value: [ALARM]
      Targets:
        - Id: topic
          Arn: {Ref: Topic}
          InputTransformer:
            InputPathsMap: {alarm: $.detail.alarmName, account: $.account, region: $.region}
            InputTemplate:
              Fn::If:
                - IsForChat
                - |-
                  {"version": "1.0", "source": "custom", "content": {"textType": "client-markdown",
                    "title": "Aftercare alarm in account <account>, <region>", "description": "`<alarm>` is ringing.",
                    "nextSteps": ["Run: `aftercare doctor --expect-account <account> --region <region>`"]}}
                - |-
                  "Aftercare alarm: <alarm> in account <account>, <region>."
                  "Next: Run: aftercare doctor --expect-account <account> --region <region>"

Outputs:
  BusArn:
    Description: For each stack's HubBusArn.
    Value: {"Fn::GetAtt": [Bus, Arn]}
  Topic:
    Description: Subscribe to it for the whole organization.
    Value: {Ref: Topic}
