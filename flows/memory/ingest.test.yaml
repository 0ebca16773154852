inputs:
  user: U1
  messages: [{id: m1, author: Ada, text: I keep bees., time: "2026-01-04T23:30:00-05:00"}]

tests:
  - name: a message is made findable, and then gets its row
    answers:
      embed: [[1, 0]]
    expect:
      output: {stored: 1}
      writes:
        - vector.upsert: {namespace: messages, values: [1, 0]}
        - keyword.upsert: {text: "Ada: I keep bees.", tags: [user U1]}
        - airtable.upsert: {fields: {$contains: {said_at: "2026-01-05T04:30:00.000Z", said_on: "2026-01-04"}}}

  - name: a message without a time is refused
    inputs: {messages: [{id: m1, text: Hello}]}
    expect: {error: Message 1 of the list needs, writes: []}

  - name: an empty user is refused
    inputs: {user: " "}
    expect: {error: '"user" is empty'}
