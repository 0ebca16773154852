description: Gives each pair of facts the model's verdict.

inputs:
  pairs: {type: array, description: "Each {earlier, later}."}
  per_prompt: integer

steps:
  - id: verdicts
    for_each:
      in: "{{ inputs.pairs | batch(inputs.per_prompt) }}"
      as: batch
      steps:
        - id: answer
          completion:
            system: {file: ../prompts/compare.md}
            prompt: {file: ../prompts/compare_pairs.md}
            schema:
              type: object
              properties:
                verdicts:
                  type: array
                  items: {type: string, enum: [addition, paraphrase, contradiction]}
                  minItems: "{{ batch | length }}"
                  maxItems: "{{ batch | length }}"
              required: [verdicts]
      collect: "{{ answer.verdicts }}"

  - id: judged
    aggregator:
      over: "{{ inputs.pairs | zip(verdicts | flatten) }}"
      value: "{{ item[0] | combine({'verdict': item[1]}) }}"

output: "{{ judged }}"
