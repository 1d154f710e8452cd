# frozen_string_literal: true

Rails.application.routes.draw do
  get "products/:id", to: "products#show"
  get "search/:word", to: "products#search"
  get "reports/:year", to: "reports#show"
  get "stock/:id", to: "stock#show"
end
