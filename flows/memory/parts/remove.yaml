description: Takes messages and facts out of the tables and the indexes. Call erase.yaml, not this.

inputs:
  user: string
  ids: {type: array, required: false}
  unowned: boolean

tables:
  ConversationHistory: {user: text, key: text, message_id: text, sources: long_text}
  Memories: {user: text, sources: long_text}
vectors: [messages, memories]

concurrency: {key: "memory of {{ inputs.user }}"} # ingesting takes it too

steps:
  - id: owners
    set: "{{ [inputs.user] + ([none] if inputs.unowned else []) }}"
  - id: named
    set: "{{ inputs.ids | map('string') }}"

  - id: message_rows
    airtable.search: {table: ConversationHistory, where: {user: "{{ owners }}"}, fields: [user, key, message_id, sources]}
  - id: fact_rows
    airtable.search: {table: Memories, where: {user: "{{ owners }}"}, fields: [user, sources]}
  - id: all_messages
    aggregator:
      over: "{{ message_rows }}"
      where: item.fields.user in owners
      value:
        record: "{{ item.id }}"
        id: "{{ item.fields.message_id or item.id }}"
        key: "{{ item.fields.key }}"
        sources: "{{ (item.fields.sources or '[]') | from_json }}"
  - id: all_facts
    aggregator:
      over: "{{ fact_rows }}"
      where: item.fields.user in owners
      value: {id: "{{ item.id }}", sources: "{{ (item.fields.sources or '[]') | from_json }}"}

  # A message takes its facts along. A fact takes the messages that say it, but not their other facts.
  - id: facts
    aggregator:
      over: "{{ all_facts }}"
      where: inputs.ids is null or item.id in named or item.sources | select('in', named)
  - id: gone
    set: >-
      {{ named + facts | map(attribute='id')
         + facts | selectattr('id', 'in', named) | map(attribute='sources') | flatten }}

  - id: rounds # the replies that drew on any of that, and those that drew on these
    if: inputs.ids is not null
    repeat:
      max: 10000
      steps:
        - id: state
          set: "{{ loop.previous or {'found': gone, 'left': all_messages | selectattr('sources')} }}"
        - id: replies
          aggregator:
            over: "{{ state.left }}"
            where: item.sources | select('in', state.found)
        - filter: replies
      collect:
        replies: "{{ replies }}"
        found: "{{ replies | map(attribute='id') }}"
        left: "{{ state.left | rejectattr('record', 'in', replies | map(attribute='record')) }}"

  # What is derived goes first, so that a second try still finds the way to all that is left.
  - id: messages
    set: >-
      {{ all_messages if inputs.ids is null
         else (rounds | map(attribute='replies') | flatten | reverse + all_messages | selectattr('id', 'in', gone))
              | unique(true, 'record') }}
  - id: keys # also of a message whose ingesting stopped before it had a row
    aggregator:
      over: "{{ named }}"
      value: "{{ [inputs.user, item] | to_json | sha256 }}"

  - vector.delete: {namespace: messages, ids: "{{ keys + messages | map(attribute='key') | select }}"}
  - vector.delete: {namespace: memories, ids: "{{ facts | map(attribute='id') }}"}
  - keyword.delete:
      namespace: memory
      ids: "{{ keys + messages | map(attribute='key') | select + facts | map(attribute='id') }}"
  - name: Whatever else of theirs an index has
    if: inputs.ids is null
    for_each:
      in: "{{ owners }}"
      steps:
        - vector.delete: &theirs {namespace: messages, filter: {user: "{{ item | sha256 if item else {'$exists': false} }}"}}
        - vector.delete: {<<: *theirs, namespace: memories}
        - keyword.delete: {namespace: memory, tags: "{{ 'user ' ~ item if item else 'unowned' }}"}

  - airtable.delete: {table: ConversationHistory, ids: "{{ messages | map(attribute='record') }}"}
  - airtable.delete: {table: Memories, ids: "{{ facts | map(attribute='id') }}"}

output: {messages: "{{ messages | length }}", facts: "{{ facts | length }}"}
