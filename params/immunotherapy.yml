seed: 0
study:
  format: 2
  name: immunotherapy
  title: Response and survival after immunotherapy
  question: >-
    Can six routine measurements predict who responds to an immune checkpoint inhibitor, and who
    lives longest, in a cohort that the model has never seen?
  original: >-
    Chang and colleagues (Nature Cancer, 2024; rootchang/LORIS on GitHub) built LORIS, a logistic score for response, from tumour mutational burden (TMB), earlier systemic therapy, albumin, the ratio of neutrophils to lymphocytes (NLR), age and cancer type. Their workbook holds eight cohorts of treated patients.
  background: |
    This study gives a model the same six measurements, and holds out each cohort in turn. It asks two questions of one table: whether the tumour responds, which is yes or no, and how long the patient lives, which is a time to an event. Neither outcome is a predictor of the other.

    The published score is computed from its printed formula, and set beside our models on the same patients. For survival it is negated, since a high score means a low risk.
  limits:
    - Everyone here was treated, so the models show who does well after immunotherapy, and not who gains from it.
    - Several cohorts come from one hospital and may share patients, which the workbook cannot show.
    - Albumin and NLR each hold one filled-in value throughout Kato and Ravi.
    - In Vanguri, only the patients who died have a survival time, so its observed risk is too high.
    - The six measurements were chosen by the original authors on Chowell, which is one of the held-out cohorts here. LORIS was fitted on most of it, so its figures there are optimistic.
  left_out:
    - Progression-free survival, the lung-cancer score with PD-L1, and the comparison with patients who had no immunotherapy.
  data:
    reader: loris
    derive:
      LORIS: >-
        1 / (1 + exp(-(0.0371 * min(TMB, 50) - 0.8775 * Systemic_therapy_history
        + 0.5382 * Albumin - 0.033 * min(NLR, 25) + 0.0049 * min(Age, 85) - 2.0886
        + lookup(CancerType, {Bladder: -0.3323, Breast: -0.3323, Colorectal: -0.102,
        Endometrial: -0.0079, Esophageal: 0.55, Gastric: 0.2306, "Head & Neck": 0.0678,
        Hepatobiliary: -0.1189, Melanoma: -0.0086, Mesothelioma: 0.1255, NSCLC: 0.0008,
        Ovarian: -0.052, Pancreatic: -1.1169, Renal: 0.5451, Sarcoma: 0.0542, SCLC: -0.0033}, 0))))
      # A high score means a long life, and a risk must run the other way.
      Negated LORIS: -LORIS
  cohort: Cohort
  tasks:
    response:
      title: Response
      outcome: Response
      positive: responder
      against: [LORIS]
    survival:
      title: Overall survival
      time: OS_Months
      event: OS_Event
      horizon: 12
      against: [Negated LORIS]
      compare: [xgboost]

  chapters: ["01", "02", "03", "06", "07", "15"]
  revisions:
    Without albumin and NLR: {without: [Albumin, NLR]}
    Lung cancer only: {where: {CancerType: NSCLC}}
    Without TMB: {without: [TMB]}
  transfer:
    tasks: [response, survival]
  reporting:
    subgroups: [Age, Systemic_therapy_history]
