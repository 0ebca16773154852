tests:
  - name: good news has a sign of its own
    inputs: {text: The shop is back., level: fine}
    env: {ALERT_CHANNEL: "#ops"}
    answers:
      post: {ts: "1800000000.000100"}
    expect:
      output: {ts: "1800000000.000100"}
      writes:
        - slack.post: {channel: "#ops", text: ":white_check_mark: The shop is back."}
