# frozen_string_literal: true

require "socket"
require "uri"
require "webrick"

require_relative "../errors"
require_relative "../output/output"
require_relative "routes"

module Pf2c
  # Serves one profile over HTTP, to those who know its URL.
  class Server < WEBrick::HTTPServer
    FIREFOX_PROFILER = "https://profiler.firefox.com"
    HOST = /\A(\[[\h:.]+\]|[\w.-]+)(?::\d+)?\z/
    HEADERS = {
      "cache-control" => "no-store",
      "content-security-policy" => "frame-ancestors 'none'",
      "referrer-policy" => "no-referrer",
      "x-content-type-options" => "nosniff"
    }.freeze

    def initialize(served, address:, port:)
      @address = address
      @token = Random.urandom(16).unpack1("H*").to_s
      @routes = Routes.new(served)
      super(BindAddress: address, Port: port, AccessLog: [], DoNotReverseLookup: true, ServerSoftware: "pf2c",
            Logger: WEBrick::Log.new([], WEBrick::Log::FATAL))
    rescue SystemCallError, SocketError => e
      raise Error, "cannot listen on #{Output.printable(address)} port #{port}: #{Output.reason(e)}"
    end

    def url
      host = everywhere? ? Socket.gethostname : @address
      "http://#{host.include?(":") ? "[#{host}]" : host}:#{config[:Port]}/#{@token}/"
    end

    def firefox_url = "#{FIREFOX_PROFILER}/from-url/#{URI.encode_www_form_component("#{url}profile")}"

    def loopback? = listeners.map(&:local_address).all? { |address| address.ipv4_loopback? || address.ipv6_loopback? }

    def service(request, response)
      HEADERS.each { |name, value| response[name] = value }
      return Routes.refuse(response, 403, "This is not the name of this server.") unless own_host?(request["host"])

      _, token, route = request.path.to_s.b.split("/", 3)
      return Routes.refuse(response, 404, "Use the URL that pf2c serve printed.") unless own_token?(token.to_s)

      route ? answer(request, response, route) : redirect(response)
    end

    private

    def answer(request, response, route)
      allow_firefox_profiler(response) if route == "profile" && request["origin"] == FIREFOX_PROFILER
      case request.request_method
      when "GET", "HEAD" then @routes.answer(route, response)
      when "OPTIONS" then response.status = 204
      else Routes.refuse(response, 405, "This server is only for reading.")
      end
    end

    # The URL must end in a slash, because the page's own requests are relative to it.
    def redirect(response)
      response.status = 308
      response["location"] = "/#{@token}/"
    end

    def allow_firefox_profiler(response)
      response["access-control-allow-origin"] = FIREFOX_PROFILER
      response["access-control-allow-private-network"] = "true"
    end

    def everywhere? = %w[0.0.0.0 ::].include?(@address)

    # A web page can point a name of its own at this machine, but not an address. Any port will do, for SSH tunnels.
    def own_host?(header)
      host = header.to_s.b[HOST, 1]&.downcase or return false
      names = ["localhost", everywhere? ? Socket.gethostname : @address].map(&:downcase)
      names.include?(host) || host.match?(/\A(?:\[.*|\d+(?:\.\d+){3})\z/)
    end

    # Compares in constant time, so that timing tells nothing about the token.
    def own_token?(token)
      token.bytesize == @token.bytesize && token.bytes.zip(@token.bytes).sum { |given, own| given ^ own.to_i }.zero?
    end
  end
  private_constant :Server
end
