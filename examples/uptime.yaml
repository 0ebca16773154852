description: Checks some sites every minute, and says when one goes down or comes back.

settings:
  sites: [https://example.com, https://example.org]

trigger:
  schedule: {every: 1m}

steps:
  - id: changes
    for_each:
      in: "{{ settings.sites }}"
      as: site
      concurrency: 5
      steps:
        - id: answer
          http: "{{ site }}"
          timeout: 10s
          retry: {times: 2, delay: 5s}
          on_error:
            value: {problem: "{{ error.message }}"}

        - id: is_up
          set: "{{ answer.problem is undefined }}"
        - id: was_up
          store.get: {key: "up {{ site }}", default: true}
        - filter: is_up != was_up

        - id: alert
          call:
            flow: parts/alert.yaml
            inputs:
              text: "{{ site }} is {{ 'back' if is_up else 'down: ' ~ answer.problem }}"
              level: "{{ 'fine' if is_up else 'urgent' }}"
        - store.set: {key: "up {{ site }}", value: "{{ is_up }}"}
      collect: {site: "{{ site }}", up: "{{ is_up }}", told: "{{ alert.ts }}"}

output: "{{ changes or none }}"
