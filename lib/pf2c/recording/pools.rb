# frozen_string_literal: true

require_relative "../boot/when_loaded"

module Pf2c
  # Tells the engine who has a connection of Active Record's pool or of the connection_pool gem, and who waits for one.
  # Each wait is also a marker. Neither library is loaded from here.
  module Pools
    GIVE_BACK = "Native::Leases.give_back(self, connection)\nORIGINAL(connection, ...)"
    MORE = ", ..."
    # This gem keeps a connection for a fiber, which may discard it without naming it.
    LET_GO = "Native::Leases.give_back(self, ::Fiber.current)\nORIGINAL(...)"
    # A stack of no size is no pool: Sidekiq's scheduler sleeps on one.
    POP = <<~RUBY
        started = Pools.begin_wait(self) if @max != 0 && (empty? || @mutex&.locked?)
        connection = ORIGINAL(...)
        Native::Leases.take(self, ::Fiber.current) if connection
        connection
      ensure
        Pools.end_wait(self, started) { [Pools.place_of(@create_block), @max] } if started
    RUBY
    WAIT = <<~RUBY
        started = Pools.begin_wait(@lock)
        ORIGINAL(...)
      ensure
        Pools.end_wait(@lock, started) { [@lock.db_config.name, @lock.size] } if started
    RUBY
    # By class: the method that shows it to be whole, and each wrapper's name, parameters and body.
    CLASSES = {
      "ActiveRecord::ConnectionAdapters::ConnectionPool" =>
        [:checkout, [[:checkout, "...", "Native::Leases.take(self, ORIGINAL(...))"],
                     [:checkin, "connection, ...", GIVE_BACK], [:remove, "connection, ...", GIVE_BACK]]],
      "ActiveRecord::ConnectionAdapters::ConnectionPool::Queue" => [:poll, [[:wait_poll, "...", WAIT]]],
      "ConnectionPool::TimedStack" =>
        [:empty?, [[:pop, "...", POP], [:push, "...", LET_GO], [:decrement_created, "...", LET_GO]]]
    }.freeze

    CLASSES.each do |name, (sign, wrappers)|
      WhenLoaded.add(name, sign) do |owner|
        wrappers.each { |method, parameters, body| wrap(owner, method, parameters, body) }
      end
    end

    class << self
      # To pass on further arguments would make two objects in each call, even where there can be none.
      def wrap(owner, method, *source)
        is_unary = owner.method_defined?(method) && owner.instance_method(method).parameters.map(&:first) == [:req]
        parameters, body = is_unary ? source.map { _1.sub(MORE, "") } : source
        Wrapper.new(owner, method, parameters.to_s, body.to_s).install
      end

      def begin_wait(pool)
        Native::Leases.set_waiting(pool, true)
        Native::Labels.now
      end

      # The block gives the pool's name and size.
      def end_wait(pool, started)
        Native::Leases.set_waiting(pool, false)
        return unless Native::Sampler.sampling?

        name, size = yield
        Native::Labels.span_with_stack("pool checkout", started, { pool: name, size: })
      rescue NoMethodError
        nil # not the pool that it seemed to be
      end

      # A pool of the gem's has no name, so it goes by the block that makes its connections.
      def place_of(block)
        path, line = block.source_location
        path ? "#{path.scrub.split("/").last(2).join("/")}:#{line}" : "ConnectionPool"
      end
    end
  end
  private_constant :Pools
end
