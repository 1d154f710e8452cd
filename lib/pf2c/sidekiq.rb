# frozen_string_literal: true

require_relative "../pf2c"
require_relative "integrations/job_marker"
require_relative "integrations/net_http"

module Pf2c
  Extras.watch_pools if supported?

  # Labels and marks each job of a Sidekiq server. See docs/reference/services.md.
  class SidekiqMiddleware
    class << self
      private

      # False if Sidekiq is not loaded yet.
      def installed?
        return false unless defined?(::Sidekiq) && ::Sidekiq.respond_to?(:default_configuration)

        ::Sidekiq.default_configuration.server_middleware.prepend(self)
        true
      end
    end

    # It labels even while the profiler is off, since a recording may start in the middle of a long job.
    def call(_worker, job, queue, &block)
      name = job["wrapped"] || job["class"]
      is_marked_inside = job["wrapped"] && Pf2c.const_defined?(:ActiveJobLabels, false)
      Pf2c.label(job: name) { is_marked_inside ? yield : JobMarker.around(name, queue, &block) }
    end

    # Sidekiq is not required here: loaded ahead of Rails, it would leave out its own support for Rails.
    TracePoint.new(:end) { |point| point.disable if installed? }.enable if Pf2c.supported? && !installed?
  end
  private_constant :SidekiqMiddleware
end
