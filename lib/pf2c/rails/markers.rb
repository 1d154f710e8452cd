# frozen_string_literal: true

require_relative "sql"
require_relative "subscriber"

module Pf2c
  # The notifications that become markers. Only the fields named here are read: others hold keys, values and arguments.
  module RailsMarkers
    CACHE_OPERATIONS = %w[read read_multi generate write write_multi delete delete_multi delete_matched exist?
                          increment decrement].freeze
    MAX_NAMES = 4096

    # Frozen, so that a marker need not copy its name.
    def self.names_by
      Hash.new do |names, key|
        names.clear if names.size >= MAX_NAMES
        names[key] = -yield(key)
      end
    end

    QUERIES = names_by { |name| name && name != "SQL" ? "sql #{name}" : "sql" }
    VIEWS = names_by { |path| "render #{path.to_s.rpartition("/views/").last}" }

    Subscriber.mark("sql.active_record", is_repeatable: true) do |payload|
      [QUERIES[payload[:name]],
       { sql: Sql.without_values(payload[:sql], payload[:connection]&.adapter_name),
         cached: payload[:cached] || nil, async: payload[:async] || nil }]
    end

    CACHE_OPERATIONS.each do |operation|
      name = "cache #{operation}".freeze
      Subscriber.mark("cache_#{operation}.active_support") do |payload|
        hit = payload[:hit] if operation == "read"
        [name, { store: payload[:store], hit: }]
      end
    end

    %i[template layout partial collection].each do |kind|
      Subscriber.mark("render_#{kind}.action_view") do |payload|
        [VIEWS[payload[:identifier]], { kind:, count: payload[:count] }]
      end
    end

    %w[enqueue enqueue_at].each do |event|
      Subscriber.mark("#{event}.active_job") do |payload|
        job = payload[:job]
        ["enqueue #{job.class.name}", { queue: job.queue_name }]
      end
    end

    Subscriber.mark("enqueue_all.active_job") { |payload| ["enqueue", { count: payload[:jobs].size }] }
  end
  private_constant :RailsMarkers
end
