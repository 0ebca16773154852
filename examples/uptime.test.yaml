tests:
  - name: while all is well, nothing is said
    answers:
      answer: {status: 200}
    expect:
      output: null
      writes: []

  - name: one failure is no outage
    answers:
      answer:
        $each: [{status: 502}, {status: 200}, {status: 200}]
    expect:
      writes: []

  - name: an outage is told once
    store: {"up https://example.com": false}
    answers:
      answer: {$error: cannot connect}
    expect:
      writes:
        - slack.post: {text: ":rotating_light: https://example.org is down: cannot connect"}
        - store.set: {key: "up https://example.org", value: false}

  - name: so is its end
    store: {"up https://example.com": false}
    answers:
      answer: {status: 200}
    expect:
      output: [{site: "https://example.com", up: true, told: $any}]
      writes:
        - slack.post: {text: {$contains: example.com is back}}
        - store.set: {value: true}
