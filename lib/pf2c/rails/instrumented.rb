# frozen_string_literal: true

require_relative "../boot/wrapper"
require_relative "marker_cache"

module Pf2c
  # Makes markers of the blocks that ActiveSupport::Notifications.instrument runs. Subscribing would have it build a
  # handle for each, which costs several times as much, and nobody else listens to most of these in production.
  module Instrumented
    INSTRUMENT = <<~RUBY
      markers = Instrumented.markers_for(name)
      return ORIGINAL(name, payload, &block) unless markers

      started = Native::Labels.now
      begin
        ORIGINAL(name, payload, &block)
      rescue Exception => error
        raise
      ensure
        markers.add(payload, started, error)
      end
    RUBY
    MARKERS = {} # rubocop:disable Style/MutableConstant

    # The keys and the block are those of a MarkerCache.
    def self.mark(event, keys = nil, &) = MARKERS[event] = MarkerCache.new(keys, &)

    def self.markers_for(event) = (MARKERS[event] if Native::Sampler.sampling?)

    if Pf2c.supported?
      owner = ::ActiveSupport::Notifications.singleton_class
      Wrapper.new(owner, :instrument, "name, payload = {}, &block", INSTRUMENT).install
    end
  end
  private_constant :Instrumented
end
