# frozen_string_literal: true

require "active_support"
require "active_support/notifications"

require_relative "../pf2c"
require_relative "integrations/job_marker"
require_relative "integrations/net_http"
require_relative "rails/markers"

module Pf2c
  Extras.watch_pools if supported?

  # Labels a job even while the profiler is off, since a recording may start in the middle of a long one.
  module ActiveJobLabels
    def perform_now
      job = self.class.name
      Pf2c.label(job:) { Native::Labels.are_kept? ? JobMarker.around(job, ActiveJobLabels.queue_of(self)) { super() } : super() }
    end

    def self.queue_of(job)
      job.queue_name
    rescue StandardError
      nil # a block given to queue_as has raised
    end

    # Not prepended: a library that then wrapped perform_now with alias_method would recurse for ever.
    ::ActiveSupport.on_load(:active_job, yield: true) { |base| base.include(ActiveJobLabels) }
  end
  private_constant :ActiveJobLabels
end
