-- One row per resampled experiment and protocol: what resampling did to the same model.
select
    resampled.protocol,
    resampled.features,
    resampled.model,
    resampled.resampling,
    resampled.test_accuracy - plain.test_accuracy as accuracy_change,
    resampled.test_macro_f1 - plain.test_macro_f1 as macro_f1_change
from leaderboard as resampled
inner join leaderboard as plain using (protocol, features, model)
where plain.resampling = 'none' and resampled.resampling != 'none'
order by resampled.protocol, resampled.features, resampled.model, resampled.resampling
