# promtool test rules alerts_test.yaml
# Time begins at 0, and each instance is named for its case.
rule_files: [alerts.yaml]
evaluation_interval: 15m

tests:
  - name: a sync is stale when it fails or hangs for a day, whatever the schedule
    interval: 5m
    input_series:
      - {series: 'atoll_sync_last_success_timestamp_seconds{instance="failing"}', values: 3600x400}
      - {series: 'atoll_sync_next_timestamp_seconds{instance="failing"}', values: 600+300x400}
      - {series: 'atoll_sync_failures{instance="failing"}', values: 2x400}
      - {series: 'process_start_time_seconds{instance="failing"}', values: 0x400}

      - {series: 'atoll_sync_last_success_timestamp_seconds{instance="hung"}', values: 3600x400}
      - {series: 'atoll_sync_next_timestamp_seconds{instance="hung"}', values: 25200x400}
      - {series: 'atoll_sync_failures{instance="hung"}', values: 0x400}

      - {series: 'atoll_sync_last_success_timestamp_seconds{instance="never"}', values: 0x400}
      - {series: 'atoll_sync_next_timestamp_seconds{instance="never"}', values: 600+300x400}
      - {series: 'atoll_sync_failures{instance="never"}', values: 1x400}
      - {series: 'process_start_time_seconds{instance="never"}', values: 7200x400}

      - {series: 'atoll_sync_last_success_timestamp_seconds{instance="weekly"}', values: 3600x400}
      - {series: 'atoll_sync_next_timestamp_seconds{instance="weekly"}', values: 608400x400}
      - {series: 'atoll_sync_failures{instance="weekly"}', values: 0x400}

      - {series: 'atoll_sync_failures{instance="offline"}', values: 3x400}
      - {series: 'process_start_time_seconds{instance="offline"}', values: 0x400}
      - {series: 'process_start_time_seconds{instance="not Atoll"}', values: 0x400}
    alert_rule_test:
      - {alertname: AtollSyncStale, eval_time: 27h}
      - alertname: AtollSyncStale
        eval_time: 30h
        exp_alerts:
          - exp_labels: {instance: failing, severity: warning}
            exp_annotations:
              summary: failing has had no good sync for 1d 5h 0m 0s
              description: &stale What is stored is still served. Run atoll status for the failures and their remedies.
          - exp_labels: {instance: hung, severity: warning}
            exp_annotations: {summary: hung has had no good sync for 1d 5h 0m 0s, description: *stale}
          - exp_labels: {instance: never, severity: warning}
            exp_annotations: {summary: never has had no good sync for 1d 4h 0m 0s, description: *stale}

  - name: a chart may wait for its images through one more sync
    interval: 5m
    input_series:
      - {series: 'atoll_withheld_charts{instance="stuck"}', values: 2x200}
      - {series: 'atoll_withheld_charts{instance="late"}', values: 1x80 0x120}
    alert_rule_test:
      - {alertname: AtollChartsWithheld, eval_time: 6h}
      - alertname: AtollChartsWithheld
        eval_time: 13h
        exp_alerts:
          - exp_labels: {instance: stuck, severity: warning}
            exp_annotations:
              summary: "stuck withholds chart versions: 2"
              description: They lack an image or a dependency. Run atoll status to see which.

  - name: a push may fail while its registry restarts
    interval: 5m
    input_series:
      - {series: 'atoll_push_failures{instance="refused", to="oci://harbor.corp/mirror"}', values: 3x60}
      - {series: 'atoll_push_failures{instance="brief", to="oci://harbor.corp/mirror"}', values: 1x12 0x48}
    alert_rule_test:
      - alertname: AtollPushFailing
        eval_time: 3h
        exp_alerts:
          - exp_labels: {instance: refused, to: "oci://harbor.corp/mirror", severity: warning}
            exp_annotations:
              summary: refused cannot fill oci://harbor.corp/mirror
              description: That registry lacks some of what is stored. Run atoll status for the failures and their remedies.

  - name: a disk is filling when it is both short and shrinking
    interval: 5m
    input_series:
      - {series: 'atoll_disk_size_bytes{instance="filling"}', values: 1000x150}
      - {series: 'atoll_disk_free_bytes{instance="filling"}', values: 344-1x150}
      - {series: 'atoll_disk_size_bytes{instance="first sync"}', values: 1000x150}
      - {series: 'atoll_disk_free_bytes{instance="first sync"}', values: 1000-4x150}
      - {series: 'atoll_disk_size_bytes{instance="steady"}', values: 1000x150}
      - {series: 'atoll_disk_free_bytes{instance="steady"}', values: 100x150}
      - {series: 'atoll_disk_size_bytes{instance="full"}', values: 1000x150}
      - {series: 'atoll_disk_free_bytes{instance="full"}', values: 40x150}
    alert_rule_test:
      - alertname: AtollDiskFilling
        eval_time: 12h
        exp_alerts:
          - exp_labels: {instance: filling, severity: warning}
            exp_annotations:
              summary: filling has 20% of its disk free, and will fill it within 3 days
              description: Grow the volume, or set gc.maxSize or gc.unusedFor and run atoll gc.
      - alertname: AtollDiskAlmostFull
        eval_time: 12h
        exp_alerts:
          - exp_labels: {instance: full, severity: critical}
            exp_annotations:
              summary: full has 4% of its disk free
              description: On a full disk, pulls go on, but pushes and syncs fail. Grow the volume, or run atoll gc.

  - name: a CA is warned of earlier than a server's certificate
    interval: 5m
    input_series:
      - {series: 'atoll_certificate_expiry_timestamp_seconds{instance="in 30 days", certificate="server"}', values: 2599200x30}
      - {series: 'atoll_certificate_expiry_timestamp_seconds{instance="in 30 days", certificate="ca"}', values: 2599200x30}
      - {series: 'atoll_certificate_expiry_timestamp_seconds{instance="tomorrow", certificate="server"}', values: 93600x30}
      - {series: 'atoll_certificate_expiry_timestamp_seconds{instance="tomorrow", certificate="ca"}', values: 31536000x30}
    alert_rule_test:
      - alertname: AtollCertificateExpiring
        eval_time: 2h
        exp_alerts:
          - exp_labels: {instance: tomorrow, certificate: server, severity: warning}
            exp_annotations:
              summary: The certificate of tomorrow expires in 1d 0h 0m 0s
              description: Replace the files that tls.certFile and tls.keyFile name. Atoll reloads them.
      - alertname: AtollCAExpiring
        eval_time: 2h
        exp_alerts:
          - exp_labels: {instance: in 30 days, certificate: ca, severity: warning}
            exp_annotations:
              summary: The CA of in 30 days expires in 30d 0h 0m 0s
              description: It is an issuer in tls.certFile, since Atoll's own never expires. Give every client the next one.
      - alertname: AtollCertificateAlmostExpired
        eval_time: 2h
        exp_alerts:
          - exp_labels: {instance: tomorrow, certificate: server, severity: critical}
            exp_annotations:
              summary: The server certificate of tomorrow expires within 2 days, or has expired
              description: Clients then refuse HTTPS. Replace it.

  - name: damage that is mended at once is no alert
    interval: 5m
    input_series:
      - {series: 'atoll_damaged_blobs{instance="mended"}', values: 0x11 1 0x10}
      - {series: 'atoll_damaged_blobs{instance="pushed"}', values: 2x20}
    alert_rule_test:
      - alertname: AtollContentDamaged
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: pushed, severity: critical}
            exp_annotations:
              summary: "pushed has damaged files that it cannot fetch again: 2"
              description: Run atoll status to see what to push or import again, and check the disk.

  - name: pulls that were not stored count for an hour
    interval: 5m
    input_series:
      - {series: 'atoll_pull_through_unstored_total{instance="earlier"}', values: 0 5x40}
      - {series: 'atoll_pull_through_unstored_total{instance="now"}', values: 0+1x40}
    alert_rule_test:
      - alertname: AtollPullThroughNotStored
        eval_time: 2h
        exp_alerts:
          - exp_labels: {instance: now, severity: warning}
            exp_annotations:
              summary: now serves pulls without storing them, to keep its disk's reserve
              description: They will be missing offline. Grow the volume, or set gc.maxSize or gc.unusedFor.

  - name: a quota may be spent for one window
    interval: 5m
    input_series:
      - {series: 'atoll_upstream_rate_limit_reopens_timestamp_seconds{instance="bad", upstream="docker.io"}', values: 3600+300x100}
      - {series: 'atoll_upstream_rate_limit_reopens_timestamp_seconds{instance="reopened", upstream="docker.io"}', values: 21600x100}
    alert_rule_test:
      - alertname: AtollQuotaSpent
        eval_time: 8h
        exp_alerts:
          - exp_labels: {instance: bad, upstream: docker.io, severity: warning}
            exp_annotations:
              summary: bad has spent its quota at docker.io
              description: New images from there wait. Give Atoll a login under upstreams, or sync fewer versions.

  - name: damage counts from the third find, even if each was mended
    interval: 5m
    input_series:
      - {series: 'atoll_damaged_blobs_found_total{instance="bad"}', values: 0x9 1x9 2x9 3x9}
      - {series: 'atoll_damaged_blobs_found_total{instance="twice"}', values: 0x9 1x9 2x19}
    alert_rule_test:
      - alertname: AtollDamageRecurring
        eval_time: 3h
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: bad keeps finding damaged files
              description: The disk may be failing. Check it, take a backup, and run atoll check.

  - name: a scrub that has never finished is no alert
    interval: 5m
    input_series:
      - {series: 'atoll_scrub_last_finished_timestamp_seconds{instance="bad"}', values: 1x13300}
      - {series: 'atoll_scrub_last_finished_timestamp_seconds{instance="resting"}', values: 1382400x13300}
      - {series: 'atoll_scrub_last_finished_timestamp_seconds{instance="off"}', values: 0x13300}
    alert_rule_test:
      - alertname: AtollScrubStalled
        eval_time: 46d
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: bad has not checked all of its content for 45 days
              description: Damage may go unnoticed. Raise scrubRate, or run atoll check.

  - name: a collection that works again is no alert
    interval: 5m
    input_series:
      - {series: 'atoll_gc_failed{instance="bad"}', values: 1x30}
      - {series: 'atoll_gc_failed{instance="brief"}', values: 1x6 0x24}
    alert_rule_test:
      - alertname: AtollGCFailing
        eval_time: 2h
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: The last garbage collection of bad failed
              description: Nothing is reclaimed, and gc.keep is not applied. Run atoll gc to see why.

  - name: a config may be wrong while it is being edited
    interval: 5m
    input_series:
      - {series: 'atoll_config_in_force{instance="bad"}', values: 0x20}
      - {series: 'atoll_config_in_force{instance="brief"}', values: 1x11 0 1x8}
    alert_rule_test:
      - alertname: AtollConfigNotInForce
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: bad does not follow its config
              description: The config has a mistake, which would stop the next start, or it needs a restart. Run atoll status to see which.

  - name: a leader may restart
    interval: 5m
    input_series:
      - {series: 'atoll_leader_reachable{instance="bad"}', values: 0x20}
      - {series: 'atoll_leader_reachable{instance="brief"}', values: 1x11 0 1x8}
    alert_rule_test:
      - alertname: AtollLeaderUnreachable
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: The replica bad cannot reach its leader
              description: It serves only what is stored, and refuses pushes. Start the leader, or correct leader in the config.
