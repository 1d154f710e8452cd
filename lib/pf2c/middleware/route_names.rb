# frozen_string_literal: true

module Pf2c
  class Middleware
    # A route's marker names and labels, in the engine's form. Making them anew would be most of what a request costs.
    class RouteNames
      MAX_ROUTES = 4096
      MAX_STATUSES = 16

      # By identity, which spares each lookup the hashing of a text. Most routes and all methods are interned.
      @all = {}
      @all.compare_by_identity

      # `route` is nil for one that a framework has not named.
      def self.of(route) = @all[route] || intern(route && -route)

      def self.intern(route)
        @all.clear if @all.size >= MAX_ROUTES
        @all[route] ||= new(route)
      end
      private_class_method :intern

      def initialize(route)
        @route = route
        @markers = {}
        @outcomes = {}
        [@markers, @outcomes].each(&:compare_by_identity)
      end

      def marker(method) = @markers[method] ||= Native::Labels.marker("#{method} #{@route}", nil)

      # That of a request that has ended with a status and no error.
      def outcome(method, status)
        outcomes = (@outcomes[method] ||= {})
        outcomes.clear if outcomes.size >= MAX_STATUSES
        outcomes[status] ||= Native::Labels.marker("#{method} #{@route}", { status: })
      end

      # A route nearly always has the same action, so only the last is kept.
      def labels(controller, action)
        last = @last
        return last[2] if last && last[0] == controller && last[1] == action

        Native::Labels.pairs({ controller:, action:, route: @route }).tap { @last = [controller, action, _1] }
      end
    end
    private_constant :RouteNames
  end
end
