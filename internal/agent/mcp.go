package agent

import "github.com/labstack/echo/v4"

func (s server) mountMCP(*echo.Echo) {}
