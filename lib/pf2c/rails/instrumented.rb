# frozen_string_literal: true

require_relative "../boot/wrapper"

module Pf2c
  # Makes markers of the blocks that ActiveSupport::Notifications.instrument runs. Subscribing would have it build a
  # handle for each, which costs several times as much, and nobody else listens to most of these in production.
  module Instrumented
    INSTRUMENT = <<~RUBY
      handler = Instrumented::HANDLERS[name] if Native::Sampler.sampling?
      return ORIGINAL(name, payload, &block) unless handler

      started = Native::Labels.now
      begin
        ORIGINAL(name, payload, &block)
      rescue Exception => error
        raise
      ensure
        Instrumented.finish(handler, payload, started, error)
      end
    RUBY
    HANDLERS = {} # rubocop:disable Style/MutableConstant

    class << self
      # The block gets the payload, and any data to add. It gives a marker of Native::Labels.
      def mark(event, &handler) = HANDLERS[event] = handler

      def finish(handler, payload, started, error)
        more = { error: error.class.name } if error # its message may hold values
        Native::Labels.span(handler.call(payload, more), started, nil)
      rescue StandardError
        nil # any library may send an event of this name, with a payload of its own
      end
    end

    if Pf2c.supported?
      owner = ::ActiveSupport::Notifications.singleton_class
      Wrapper.new(owner, :instrument, "name, payload = {}, &block", INSTRUMENT).install
    end
  end
  private_constant :Instrumented
end
