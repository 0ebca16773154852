description: Lists what is known of a person. It asks no model.

inputs:
  user: {type: string, description: Whose memory.}
  limit: {type: integer, default: 50, description: "How many facts, and how many messages."}
  unowned: {type: boolean, default: false, description: Count the rows that name no user as theirs.}

tables:
  ConversationHistory: {message: long_text, user: text, said_at: datetime, from_assistant: checkbox, synced: checkbox}
  Memories: {content: long_text, user: text, created_at: datetime, replaced_at: datetime}

subjects: "{{ [inputs.user, '(unowned)' if inputs.unowned else none] }}"

steps:
  - if: not inputs.user | trim
    fail: The input "user" is empty. Say whose memory to list.
  - id: owners
    set: "{{ [inputs.user] + ([none] if inputs.unowned else []) }}"
  - id: facts
    retry: 3
    airtable.search: {table: Memories, where: {user: "{{ owners }}"}, sort: -created_at, limit: "{{ inputs.limit }}"}
  - id: messages
    retry: 3
    airtable.search:
      table: ConversationHistory
      where: {user: "{{ inputs.user }}", synced: false, from_assistant: false}
      sort: -said_at
      limit: "{{ inputs.limit }}"

output: # each with the newest first
  current: "{{ facts | rejectattr('fields.replaced_at') | map(attribute='fields.content') | select }}"
  past: "{{ facts | selectattr('fields.replaced_at') | map(attribute='fields.content') | select }}"
  undistilled: "{{ messages | map(attribute='fields.message') | select }}"
  is_cut: "{{ inputs.limit in [facts | length, messages | length] }}"
