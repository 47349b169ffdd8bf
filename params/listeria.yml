seed: 0
study:
  format: 1
  name: listeria
  title: Listeria in soil
  data: {reader: listeria}
  id: Sample
  grid: {latitude: Latitude, longitude: Longitude, degrees: 0.25}
  cohort_word: grid cell
  model: {name: catboost, params: {depth: 6}}
  tasks:
    presence: {title: Listeria present, outcome: Listeria, positive: present}
  chapters: [03_grouped_cv]
