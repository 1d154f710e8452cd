# frozen_string_literal: true

require_relative "instrumented"
require_relative "queries"

module Pf2c
  # The notifications that become markers. Only the fields named here are read: others hold keys, values and arguments.
  module RailsMarkers
    CACHE_OPERATIONS = %w[read read_multi generate write write_multi delete delete_multi delete_matched exist?
                          increment decrement].freeze

    CACHE_OPERATIONS.each do |operation|
      Instrumented.mark("cache_#{operation}.active_support", %i[store hit]) do |payload|
        ["cache #{operation}", { store: payload[:store], hit: (payload[:hit] if operation == "read") }]
      end
    end

    %i[template layout partial collection].each do |kind|
      Instrumented.mark("render_#{kind}.action_view", %i[identifier count]) do |payload|
        ["render #{payload[:identifier].to_s.rpartition("/views/").last}", { kind:, count: payload[:count] }]
      end
    end

    %w[enqueue enqueue_at].each do |event|
      Instrumented.mark("#{event}.active_job") do |payload|
        ["enqueue #{payload[:job].class.name}", { queue: payload[:job].queue_name }]
      end
    end

    Instrumented.mark("enqueue_all.active_job") { |payload| ["enqueue", { count: payload[:jobs].size }] }
  end
  private_constant :RailsMarkers
end
