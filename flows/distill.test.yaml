tests:
  - name: a fact is stored with its source, and then its message is marked
    tables:
      ConversationHistory:
        - &cat
          {message: I have a cat called Pixel., author_name: Ada, user: U1, message_id: m1, key: k1, position: "1",
           said_at: "2026-01-04T10:00:00Z"}
    answers:
      claims/answer: {memories: [Ada has a cat called Pixel., Ada has a dog called Rex.]}
      embed: [[1, 0]]
    expect:
      output: {messages: 1, new_memories: 1}
      asked:
        claims/answer: {prompt: {$contains: "[2026-01-04] Ada: I have a cat called Pixel."}}
      tables:
        Memories: [{content: Ada has a cat called Pixel., user: U1, sources: '["m1"]', synced: true}]
        ConversationHistory: [{synced: true, indexed: true}]

  - name: a fact that was typed in is embedded
    tables:
      Memories: [{content: Ada plays the cello.}]
    answers:
      embed: [[1, 0]]
    expect:
      writes:
        - keyword.upsert: {id: rec1, text: Ada plays the cello., tags: [unowned]}
        - vector.upsert: {namespace: memories, id: rec1, values: [1, 0]}
        - airtable.update: {table: Memories, fields: {$contains: {synced: true}}}

  - name: a request to forget is obeyed before anything is learnt
    tables:
      ConversationHistory: [*cat, {<<: *cat, message: Forget that., message_id: m2, key: k2, position: "2"}]
    answers:
      history.erase: {runs: 1}
    expect:
      skipped: [completion]
      tables: {ConversationHistory: []}

  - name: if embedding fails, the messages stay to be distilled
    tables:
      ConversationHistory: [{<<: *cat, indexed: true}]
    answers:
      claims/answer: {memories: [Ada has a cat called Pixel.]}
      embed: {$error: the service is down}
    expect:
      error: the service is down
      tables:
        ConversationHistory: [{synced: false}]

  - name: with nothing to distil, it asks no model and prints nothing
    expect:
      output: null
      writes: []
