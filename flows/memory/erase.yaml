description: Erases a person's memory, or a part of it, with all that was derived from it.

inputs:
  user: {type: string, description: Whose memory.}
  ids: {type: array, required: false, description: "Ids of messages or of facts. Default: everything."}
  unowned: {type: boolean, default: false, description: Count the rows that name no user as theirs.}

subjects: "{{ inputs.user }}"
concurrency: {key: memory} # distilling takes it too

steps:
  - if: not inputs.user | trim
    fail: The input "user" is empty. Say whose memory to erase.

  - id: removed
    retry: 3
    call:
      flow: parts/remove.yaml
      inputs: {user: "{{ inputs.user }}", ids: "{{ inputs.ids }}", unowned: "{{ inputs.unowned }}"}

  # A run of these flows that names no subject was cut off early, or is from before they named any.
  - history.erase: {subject: "{{ inputs.user }}", unfinished: cancel, flows: [distill]}
  - if: inputs.unowned
    history.erase: {subject: (unowned), unfinished: cancel, flows: [slack_conversation]}

output: "{{ removed }}"
