description: Has a model sort each new support ticket, files it, and raises the alarm if it is urgent.

tables:
  Tickets:
    ticket: text
    summary: long_text
    topic: {select: [billing, bug, question, other]}
    urgent: checkbox

trigger:
  webhook:
    path: /tickets
    verify: {token: "{{ env.TICKETS_TOKEN }}"}
    dedupe: "{{ trigger.body.id }}"

steps:
  - id: sorted
    retry: 2
    completion:
      system: {file: prompts/triage.md}
      prompt: "{{ trigger.body.text | truncate(4000) }}"
      schema:
        type: object
        properties:
          summary: {type: string}
          topic: {enum: [billing, bug, question, other]}
          urgent: {type: boolean}
        required: [summary, topic, urgent]
    # A ticket that could not be sorted is still filed, and a person is told.
    on_error:
      value: {summary: "Not sorted: {{ error.message }}", topic: other, urgent: true}

  - airtable.upsert:
      table: Tickets
      match: ticket
      fields:
        ticket: "{{ trigger.body.id | string }}"
        summary: "{{ sorted.summary }}"
        topic: "{{ sorted.topic }}"
        urgent: "{{ sorted.urgent }}"

  - if: sorted.urgent
    call:
      flow: parts/alert.yaml
      inputs:
        text: "Ticket {{ trigger.body.id }} ({{ sorted.topic }}): {{ sorted.summary }}"
        level: urgent
