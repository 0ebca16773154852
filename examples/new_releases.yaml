description: Announces each new release of a GitHub project, once.

settings:
  project: pallets/jinja
  channel: "#updates"

trigger:
  schedule: {cron: "*/30 * * * *"}

steps:
  - id: releases
    retry: 3
    http:
      url: "https://api.github.com/repos/{{ settings.project | raw }}/releases"
      headers: {Accept: application/vnd.github+json}
      query: {per_page: 20}

  - id: announced
    for_each:
      in: "{{ releases.body | rejectattr('prerelease') | reverse }}" # the oldest first
      as: release
      once: "{{ release.id }}"
      first_run: skip # what is out already is no news
      steps:
        - slack.post:
            channel: "{{ settings.channel }}"
            text: "{{ settings.project }} <{{ release.html_url }}|{{ release.tag_name }}> is out."
      collect: "{{ release.tag_name }}"

output: "{{ announced | join(', ') or none }}"
