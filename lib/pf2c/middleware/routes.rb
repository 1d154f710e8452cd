# frozen_string_literal: true

module Pf2c
  class Middleware
    # Names the route of a request. A client cannot make the names many, nor put more than one plain word in one.
    class Routes
      OTHER = "[other]"
      UNROUTED = "[unrouted]"
      MAX_FROM_HOOK = 1000
      MAX_GUESSED = 100
      MAX_LENGTH = 256
      FIRST_WORD = %r{\A/?\z|\A/(?:[a-z][a-z_-]{0,23}|v\d{1,2})(?:\z|/)}
      # A scan of made-up paths gets these statuses, so such a request's path must not become a route.
      REFUSALS = (300..499)

      def initialize(hook)
        @hook = hook
        @from_hook = {}
        @guessed = {}
        @rails_patterns = ObjectSpace::WeakKeyMap.new
      end

      # `framed` is the framework's name for it, or nil.
      def name(env, path, status, framed)
        @hook ? Faults.contain(env) { of_hook(env) || framed } || guess(path, status) : framed || guess(path, status)
      end

      # The name of a request that has just begun. The path may be private wherever something else will name it.
      def expected(env, path)
        return UNROUTED if @hook || env["action_dispatch.routes"] || SinatraRoutes.installed?

        name = first_segment(path)
        name && (@guessed.size < MAX_GUESSED || @guessed.key?(name)) ? name : OTHER
      end

      # Rails may have mounted a Sinatra application.
      def of_framework(env)
        rails = of_rails(env)
        sinatra = env["sinatra.route"]
        sinatra ? "#{rails&.chomp("/")}#{sinatra.partition(" ").last}" : rails
      rescue *Faults::ERRORS => e
        Faults.report(env, e)
      end

      private

      def of_hook(env)
        name = @hook.call(env)
        admit(@from_hook, name.to_s[0, MAX_LENGTH].to_s, MAX_FROM_HOOK) if name
      end

      # Rails 8.1 leaves the route, whose pattern is slow to print; 7.1 to 8.0 leave the pattern.
      def of_rails(env)
        route = env["action_dispatch.route"]
        return env["action_dispatch.route_uri_pattern"]&.delete_suffix("(.:format)") unless route

        @rails_patterns[route] ||= -route.path.spec.to_s.delete_suffix("(.:format)")
      end

      def guess(path, status)
        name = first_segment(path)
        if name
          admit(@guessed, name, REFUSALS.cover?(status) ? 0 : MAX_GUESSED)
        else
          OTHER
        end
      end

      def first_segment(path)
        start = path.to_s.b[FIRST_WORD]
        return unless start

        (start.size > 1 && start.end_with?("/") ? "#{start}*" : "/#{start[1..]}").force_encoding(Encoding::UTF_8)
      end

      def admit(names, name, limit) = names[name] || (names.size < limit ? names[name] = -name : OTHER)
    end
    private_constant :Routes
  end
end
