# frozen_string_literal: true

require_relative "instrumented"
require_relative "marker_cache"
require_relative "queries"

module Pf2c
  # The notifications that become markers. Only the fields named here are read: others hold keys, values and arguments.
  module RailsMarkers
    CACHE_OPERATIONS = %w[read read_multi generate write write_multi delete delete_multi delete_matched exist?
                          increment decrement].freeze
    VIEWS = MarkerCache.new { |path, kind| ["render #{path.rpartition("/views/").last}", { kind: }] }

    CACHE_OPERATIONS.each do |operation|
      markers = MarkerCache.new { |store, hit| ["cache #{operation}", { store:, hit: }] }
      Instrumented.mark("cache_#{operation}.active_support") do |payload, more|
        markers.fetch(payload[:store]&.to_s, (payload[:hit] if operation == "read"), more)
      end
    end

    %i[template layout partial collection].each do |kind|
      Instrumented.mark("render_#{kind}.action_view") do |payload, more|
        count = payload[:count]
        VIEWS.fetch(payload[:identifier].to_s, kind, count ? { count:, **more.to_h } : more)
      end
    end

    %w[enqueue enqueue_at].each do |event|
      Instrumented.mark("#{event}.active_job") do |payload, more|
        job = payload[:job]
        Native::Labels.marker("enqueue #{job.class.name}", { queue: job.queue_name, **more.to_h })
      end
    end

    Instrumented.mark("enqueue_all.active_job") do |payload, more|
      Native::Labels.marker("enqueue", { count: payload[:jobs].size, **more.to_h })
    end
  end
  private_constant :RailsMarkers
end
