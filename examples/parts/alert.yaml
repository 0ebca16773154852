description: Posts to the channel for alerts. Other flows call it.

inputs:
  text: {type: string, description: What happened.}
  level: {type: string, enum: [urgent, fine], default: urgent}

settings:
  channel: "{{ env.ALERT_CHANNEL | default('#alerts') }}"
  signs: {urgent: ":rotating_light:", fine: ":white_check_mark:"}

steps:
  - id: post
    retry: 3
    slack.post:
      channel: "{{ settings.channel }}"
      text: "{{ settings.signs[inputs.level] }} {{ inputs.text }}"

output: {ts: "{{ post.ts }}"}
