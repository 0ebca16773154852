"""One flow with values of every shape, to try a step in."""

from tests.harness import problems, write

HEADING = """\
inputs:
  n: {type: integer, default: 1}
  mode: {enum: [fast, slow], default: fast}
  free: {default: null}
settings: {table: Tickets, limits: {low: 1}}
tables:
  Tickets: {title: text, hours: number, done: checkbox, state: {select: [open, closed]}}
vectors: [notes]
trigger: {chat: {}}
steps:
  - {id: rows, airtable.search: {table: "{{ settings.table }}"}}
  - {id: page, http: "https://example.com/{{ inputs }}{{ settings }}"}
  - {id: words, completion: Hello}
  - id: verdict
    completion:
      prompt: Hello
      schema: {properties: {tags: {type: array, items: {properties: {name: {type: string}}}}}}
  - {id: other, call: {flow: other.yaml, inputs: {who: me}}}
"""
OTHER = """\
inputs: {who: string, size: {type: integer, default: 1}, tone: {enum: [dry, warm], default: dry}}
output: {greeting: "{{ inputs }}", parts: [{size: 1}]}
"""
LINE = HEADING.count("\n") + 1


def found_in(step):
    write(OTHER, "other.yaml")
    return problems(write(f"{HEADING}  - {step}\n"))


def value(expression):
    return f'log: "{{{{ {expression} }}}}"'
