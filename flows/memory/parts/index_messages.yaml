description: Makes messages findable by their words and by their meaning.

inputs:
  rows: {type: array, description: The fields of rows of ConversationHistory.}
  vectors: {type: boolean, default: true, description: "With false, only by their words."}

vectors: [messages]

steps:
  - id: entries
    aggregator:
      over: "{{ inputs.rows }}"
      value:
        id: "{{ item.key }}"
        text: "{{ item.author_name }}: {{ item.message }}"
        tags: >-
          {{ ['user ' ~ item.user if item.user else 'unowned'] + (['team ' ~ item.team] if item.team else []) }}
        sequence: "{{ [item.team, none if item.team else item.user, item.session] | map('string') | to_json | sha256 }}"
        position: "{{ item.position }}"
        owners:
          user: "{{ item.user | sha256 if item.user else none }}"
          team: "{{ item.team | sha256 if item.team else none }}"
        cues: # what recall ranks by, before it has read any row
          message_id: "{{ item.message_id }}"
          author: "{{ item.author_name | string | truncate(100) }}"
          from_assistant: "{{ item.from_assistant or false }}"
          time: "{{ item.said_at | timestamp | int }}"
          size: "{{ item.message | length }}"

  - if: inputs.vectors
    for_each:
      in: "{{ entries | batch(100) }}"
      as: batch
      steps:
        - id: meanings
          embed: "{{ batch | map(attribute='text') | map('truncate', 6000, true) }}"
        - vector.upsert:
            namespace: messages
            each: "{{ batch }}"
            id: "{{ item.id }}"
            values: "{{ meanings[loop.index0] }}"
            metadata: "{{ item.cues | combine(item.owners) }}"

  - keyword.upsert:
      namespace: memory
      each: "{{ entries }}"
      id: "{{ item.id }}"
      text: "{{ item.text }}"
      tags: "{{ item.tags }}"
      sequence: "{{ item.sequence }}"
      position: "{{ item.position }}"
      metadata: "{{ item.cues }}"
