# frozen_string_literal: true

require_relative "marker_cache"
require_relative "sql"

module Pf2c
  # Makes markers of Active Record's queries. It is a subscriber, since Active Record has one of this kind already, and
  # has no `silenced?`, since Active Support would then sort its subscribers again for each query.
  module Queries
    MARKERS = MarkerCache.new(%i[sql name cached async exception]) do |payload, adapter|
      name = payload[:name]&.to_s
      # The message of an error may hold values.
      [name && name != "SQL" ? "sql #{name}" : "sql",
       { sql: Sql.without_values(payload[:sql], adapter), cached: payload[:cached] || nil,
         async: payload[:async] || nil, error: payload[:exception]&.first }]
    end

    def self.call(_event, start, finish, _id, payload) = (mark(payload, finish - start) if Native::Sampler.sampling?)

    # A query that was timed elsewhere, as an asynchronous one is. Left to itself, Active Support would hand its
    # times to `call`: in seconds from 7.1.4 on, but in milliseconds before.
    def self.publish_event(event) = (mark(event.payload, event.duration / 1000.0) if Native::Sampler.sampling?)

    def self.mark(payload, seconds)
      Native::Labels.repeatable_span(MARKERS.fetch(payload, payload[:connection]&.adapter_name), seconds)
    rescue StandardError
      nil # any library may send an event of this name, with a payload of its own
    end
    private_class_method :mark

    ::ActiveSupport::Notifications.monotonic_subscribe("sql.active_record", self) if Pf2c.supported?
  end
  private_constant :Queries
end
