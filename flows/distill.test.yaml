tests:
  - name: a new fact is stored and embedded, and then its messages are marked
    tables:
      ConversationHistory:
        - {message: I have a cat called Pixel., author_name: Ada, said_at: "2026-01-04T10:00:00Z"}
    answers:
      answer: {memories: [Ada has a cat called Pixel.]}
      meanings: [[1, 0]]
    expect:
      output: {messages: 1, new_memories: 1}
      asked:
        answer: {prompt: {$contains: "[2026-01-04] Ada: I have a cat called Pixel."}}
      writes:
        - airtable.upsert: {table: Memories, fields: {$contains: {content: Ada has a cat called Pixel.}}}
        - vector.upsert: {namespace: memories, id: rec2, values: [1, 0]}
        - airtable.update: {table: Memories, id: rec2, fields: {synced: true}}
        - airtable.update: {table: ConversationHistory, id: rec1, fields: {synced: true}}

  - name: a known fact is not stored again
    tables:
      ConversationHistory: [{message: "As I said, I play the cello.", author_name: Ada}]
      Memories: [{content: Ada plays the cello., synced: true}]
    answers:
      answer: {memories: [ada plays the cello]}
    expect:
      output: {messages: 1, new_memories: 0}
      skipped: [meanings]

  - name: if embedding fails, the messages stay to be distilled
    tables:
      ConversationHistory: [{message: I live in Porto., author_name: Ada}]
    answers:
      answer: {memories: [Ada lives in Porto.]}
      meanings: {$error: the service is down}
    expect:
      error: the service is down
      tables:
        ConversationHistory: [{synced: false}]

  - name: with nothing to distil, it asks no model and prints nothing
    expect:
      output: null
      writes: []
