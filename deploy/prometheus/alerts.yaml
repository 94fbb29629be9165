# Alert rules for Atoll's /metrics. The description of each says what to do.
groups:
  - name: atoll
    rules:
      # It needs no tuning to the schedule: a long pause after a good sync is excused while
      # the next lies ahead. Where none has ever succeeded, the age counts from the start.
      - alert: AtollSyncStale
        expr: |
          time() - (
            atoll_sync_last_success_timestamp_seconds > 0
            or process_start_time_seconds and (atoll_sync_last_success_timestamp_seconds or atoll_sync_next_timestamp_seconds)
          ) > 24 * 3600
          unless (atoll_sync_failures == 0 and atoll_sync_next_timestamp_seconds > time())
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has had no good sync for {{ $value | humanizeDuration }}"
          description: What is stored is still served. Run atoll status for the failures and their remedies.

      - alert: AtollChartsWithheld
        expr: atoll_withheld_charts > 0
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} withholds chart versions: {{ $value }}"
          description: They lack an image or a dependency. Run atoll status to see which.

      - alert: AtollPushFailing
        expr: atoll_push_failures > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot fill {{ $labels.to }}"
          description: That registry lacks some of what is stored. Run atoll status for the failures and their remedies.

      - alert: AtollContentDamaged
        expr: atoll_damaged_blobs > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has damaged files that it cannot fetch again: {{ $value }}"
          description: Run atoll status to see what to push or import again, and check the disk.

      - alert: AtollPullThroughNotStored
        expr: increase(atoll_pull_through_unstored_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} serves pulls without storing them, to keep its disk's reserve"
          description: They will be missing offline. Grow the volume, or set gc.maxSize or gc.unusedFor.

      # The first condition keeps a large sync onto a roomy disk from counting as a trend.
      - alert: AtollDiskFilling
        expr: |
          atoll_disk_free_bytes / atoll_disk_size_bytes < 0.3
          and predict_linear(atoll_disk_free_bytes[12h], 3 * 24 * 3600) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its disk free, and will fill it within 3 days"
          description: Grow the volume, or set gc.maxSize or gc.unusedFor and run atoll gc.

      - alert: AtollDiskAlmostFull
        expr: atoll_disk_free_bytes / atoll_disk_size_bytes < 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its disk free"
          description: On a full disk, pulls go on, but pushes and syncs fail. Grow the volume, or run atoll gc.

      # 14 days is less than ACME clients leave of a certificate for 90 or 45 days.
      - alert: AtollCertificateExpiring
        expr: atoll_certificate_expiry_timestamp_seconds{certificate="server"} - time() < 14 * 24 * 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires in {{ $value | humanizeDuration }}"
          description: Replace the files that tls.certFile and tls.keyFile name. Atoll reloads them.

      - alert: AtollCAExpiring
        expr: atoll_certificate_expiry_timestamp_seconds{certificate="ca"} - time() < 90 * 24 * 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The CA of {{ $labels.instance }} expires in {{ $value | humanizeDuration }}"
          description: It is an issuer in tls.certFile, since Atoll's own never expires. Give every client the next one.

      - alert: AtollCertificateAlmostExpired
        expr: atoll_certificate_expiry_timestamp_seconds - time() < 2 * 24 * 3600
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.certificate }} certificate of {{ $labels.instance }} expires within 2 days, or has expired"
          description: Clients then refuse HTTPS. Replace it.

      # Docker Hub's quota comes back within 6 hours.
      - alert: AtollQuotaSpent
        expr: atoll_upstream_rate_limit_reopens_timestamp_seconds > time()
        for: 7h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has spent its quota at {{ $labels.upstream }}"
          description: New images from there wait. Give Atoll a login under upstreams, or sync fewer versions.

      # Each may have been fetched again at once.
      - alert: AtollDamageRecurring
        expr: increase(atoll_damaged_blobs_found_total[7d]) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps finding damaged files"
          description: The disk may be failing. Check it, take a backup, and run atoll check.

      # After a pass the scrub rests for up to a week, and on S3 for 30 days.
      - alert: AtollScrubStalled
        expr: time() - (atoll_scrub_last_finished_timestamp_seconds > 0) > 45 * 24 * 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not checked all of its content for 45 days"
          description: Damage may go unnoticed. Raise scrubRate, or run atoll check.

      - alert: AtollGCFailing
        expr: atoll_gc_failed == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The last garbage collection of {{ $labels.instance }} failed"
          description: Nothing is reclaimed, and gc.keep is not applied. Run atoll gc to see why.

      - alert: AtollConfigNotInForce
        expr: atoll_config_in_force == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not follow its config"
          description: The config has a mistake, which would stop the next start, or it needs a restart. Run atoll status to see which.

      - alert: AtollLeaderUnreachable
        expr: atoll_leader_reachable == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The replica {{ $labels.instance }} cannot reach its leader"
          description: It serves only what is stored, and refuses pushes. Start the leader, or correct leader in the config.
