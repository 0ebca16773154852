description: Builds the keyword index anew from the tables, and takes in the rows that name no user.

inputs:
  vectors: {type: boolean, default: false, description: Embed everything again too.}

settings:
  assistants: [assistant, lucy]

tables:
  ConversationHistory:
    message: long_text
    author: collaborator
    author_name: text
    message_id: text
    said_at: datetime
    user: text
    key: text
    position: text
    from_assistant: checkbox
    indexed: checkbox
  Memories: {content: long_text, user: text}

concurrency: {key: memory}

steps:
  - id: keyless
    retry: 3
    airtable.search: {table: ConversationHistory, formula: "AND({key} = '', {message} != '')"}
  - history.about: "{{ keyless | map(attribute='fields.user') | map('default', '(unowned)') | unique(true) }}"
  - retry: 3
    airtable.update:
      table: ConversationHistory
      each: "{{ keyless }}"
      id: "{{ item.id }}"
      fields:
        key: "{{ [item.fields.user, item.fields.message_id or item.id] | to_json | sha256 }}"
        message_id: "{{ item.fields.message_id or item.id }}"
        author_name: "{{ item.fields.author_name or item.fields.author.name | default(item.fields.author) }}"
        from_assistant: >-
          {{ (item.fields.author_name or item.fields.author.name | default(item.fields.author)) | lower
             in settings.assistants }}
        said_at: "{{ item.fields.said_at or item.created_time }}"
        position: "{{ (item.fields.said_at or item.created_time) | time(zone='UTC') }} {{ '%07d' | format(loop.index) }}"

  - keyword.delete: {namespace: memory, all: true}

  - id: counts # a sixteenth at a time, by the first digit of their keys
    retry: 3
    for_each:
      in: "{{ '0123456789abcdef' | list }}"
      as: digit
      steps:
        - id: records
          airtable.search: {table: ConversationHistory, formula: "AND(LEFT({key}, 1) = '{{ digit }}', {message} != '')"}
        - history.about: "{{ records | map(attribute='fields.user') | map('default', '(unowned)') | unique(true) }}"
        - id: unembedded
          set: "{{ records | rejectattr('fields.indexed') }}"
        - call:
            flow: parts/index_messages.yaml
            inputs:
              rows: "{{ records | map(attribute='fields') | selectattr('indexed') }}"
              vectors: "{{ inputs.vectors }}"
        - call: {flow: parts/index_messages.yaml, inputs: {rows: "{{ unembedded | map(attribute='fields') }}"}}
        - airtable.update: {table: ConversationHistory, each: "{{ unembedded }}", id: "{{ item.id }}", fields: {indexed: true}}
      collect: "{{ records | length }}"

  - id: facts
    retry: 3
    airtable.search: {table: Memories, formula: "TRIM({content}) != ''"}
  - history.about: "{{ facts | map(attribute='fields.user') | map('default', '(unowned)') | unique(true) }}"
  - retry: 3
    call: {flow: parts/index_facts.yaml, inputs: {records: "{{ facts }}", vectors: "{{ inputs.vectors }}"}}

output: {messages: "{{ counts | sum }}", facts: "{{ facts | length }}"}
